#include "unwind/runtimes/hotspot/code_cache.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

using symbols::ByteReader;

constexpr std::uint64_t largest_blob = 16U << 20;
constexpr std::size_t most_bytes = 32U << 20;

std::uint64_t int_in(attach::Bytes bytes, std::uint64_t offset) {
  return ByteReader(bytes, offset).extended<std::int32_t>();
}

}  // namespace

bool Blob::has_point_at(std::uint64_t pc) const {
  const auto above = symbols::first_above(points, pc);
  return above != points.begin() && std::prev(above)->start == pc;
}

CodeCache::CodeCache(const attach::Process& process, const Layout& layout, Methods& methods, Unloading& unloading)
    : process_(process), layout_(layout), methods_(methods), unloading_(unloading) {
  constexpr std::uint32_t most_heaps = 8;
  const auto count = std::min(value_at<std::uint32_t>(process, layout.heaps + layout.array.length), most_heaps);
  for (const std::uint64_t heap :
       layout.version == 8 ? std::vector{layout.heaps}
                           : words_at(process, word_at(process, layout.heaps + layout.array.items), count)) {
    heaps_.push_back({{word_at(process, heap + layout.heap.memory + layout.heap.low),
                       word_at(process, heap + layout.heap.memory + layout.heap.end)},
                      word_at(process, heap + layout.heap.map + layout.heap.low),
                      value_at<std::uint32_t>(process, heap + layout.heap.segment_bits) % 16});
  }
  symbols::sort_by_start(heaps_);
  read_codelets();
}

void CodeCache::read_codelets() {
  constexpr std::size_t most_codelets = 1024;
  std::uint64_t at = word_at(process_, layout_.interpreter + layout_.codelets.buffer);
  const std::uint64_t end = at + value_at<std::uint32_t>(process_, layout_.interpreter + layout_.codelets.end);
  for (codelets_.clear(); at < end && codelets_.size() < most_codelets; at = codelets_.back().end) {
    const std::string description = name_at(process_, word_at(process_, at + layout_.codelets.description));
    codelets_.push_back({{at, at + value_at<std::uint32_t>(process_, at + layout_.codelets.size)},
                         description.starts_with("method entry"),
                         description.starts_with("deoptimization entry")});
  }
}

void CodeCache::start_round() {
  ++round_;
  // A VM that has just started may still be making them.
  if (round_ < 64 && (round_ & (round_ - 1)) == 0) read_codelets();
  if (bytes_ < most_bytes) return;
  blobs_.clear();
  bytes_ = 0;
}

// A heap has a byte for each segment, which says how far back to look for the first of its block.
std::uint64_t CodeCache::find_header(std::uint64_t pc) const {
  constexpr unsigned is_free = 255;
  const Heap* heap = symbols::find_holder(heaps_, pc);
  if (heap == nullptr) return 0;
  std::uint64_t segment = (pc - heap->start) >> heap->segment_bits;
  for (int hops = 0; hops < 1024; ++hops) {
    const unsigned back = process_.read_value<std::uint8_t>(heap->map + segment).value_or(is_free);
    if (back == is_free || back > segment) break;
    segment -= back;
    if (back != 0) continue;
    const std::uint64_t block = heap->start + (segment << heap->segment_bits);
    return value_at<std::uint8_t>(process_, block + layout_.heap.block_used) == 1 ? block + layout_.heap.block_size
                                                                                  : 0;
  }
  return 0;
}

void CodeCache::read_compiled(attach::Bytes header, Blob& blob) {
  constexpr unsigned c2_level = 4;
  const auto& field = layout_.nmethod;
  const bool is_apart = layout_.has_outer_records();
  const auto address_in = [&](std::uint64_t at) {
    return layout_.has_offsets() ? blob.address + int_in(header, at) : word_in(header, at);
  };
  blob.method = methods_.find(word_in(header, field.method));
  blob.id = static_cast<std::uint32_t>(int_in(header, field.id));
  const unsigned level = ByteReader(header, field.level).byte();
  blob.tier = level == 0 ? symbols::Tier::unknown : level == c2_level ? symbols::Tier::c2 : symbols::Tier::c1;
  const bool is_entered_in_loop = int_in(header, field.entry_bci) != UINT64_MAX;
  blob.entry = is_entered_in_loop ? word_in(header, field.osr_entry)
               : is_apart         ? blob.start + ByteReader(header, field.entry).read<std::uint16_t>()
                                  : word_in(header, field.entry);
  blob.deopt_handlers = {address_in(field.deopt), address_in(field.deopt_handle)};
  blob.original_pc = static_cast<std::int64_t>(int_in(header, field.original_pc));

  // Before JDK 23 all follows the code, and the scopes come before the points.
  const std::uint64_t base = is_apart ? word_in(header, field.immutable_data) : blob.address;
  const std::uint64_t points = base + int_in(header, field.points);
  const std::uint64_t scopes = is_apart ? base + int_in(header, field.scopes) : address_in(field.scopes);
  const std::uint64_t points_size = (is_apart ? scopes : base + int_in(header, field.points_end)) - points;
  const std::uint64_t scopes_size = (is_apart ? base + int_in(header, field.immutable_size) : points) - scopes;
  blob.metadata = is_apart
                      ? word_in(header, layout_.blob.mutable_data) + int_in(header, layout_.blob.relocation_size)
                      : blob.address + int_in(header, field.metadata);
  if (points_size > largest_blob || scopes_size > largest_blob || layout_.point.size == 0) return;
  blob.scopes = process_.read_bytes(scopes, scopes_size);
  const std::vector<std::uint8_t> table = process_.read_bytes(points, points_size);
  // JDK 25 frees these before the code, and leaves a pointer to the end of the blob.
  blob.has_lost_records =
      is_apart && points_size > 0 &&
      word_at(process_, blob.address + field.immutable_data) == blob.address + int_in(header, layout_.blob.size);
  if (blob.has_lost_records) return;
  for (std::uint64_t at = 0; at < table.size(); at += std::min(layout_.point.size, largest_blob)) {
    const Blob::Point point = {blob.start + int_in(table, at + layout_.point.pc),
                               static_cast<std::uint32_t>(int_in(table, at + layout_.point.scope))};
    if (point.scope != 0 && blob.contains(point.start - 1)) blob.points.push_back(point);
  }
  symbols::sort_by_start(blob.points);
  bytes_ += table.size() + blob.scopes.size();
}

std::optional<Blob> CodeCache::read_blob(std::uint64_t address) {
  const std::vector<std::uint8_t> header = process_.read_bytes(address, 512);
  const auto& field = layout_.blob;
  const auto address_in = [&](std::uint64_t at) {
    return layout_.has_offsets() ? address + int_in(header, at) : word_in(header, at);
  };
  Blob blob = {{address_in(field.code), address_in(field.code_end)},
               address,
               name_at(process_, word_in(header, field.name)),
               8 * static_cast<std::int64_t>(int_in(header, field.frame_size))};
  const std::uint64_t size = int_in(header, field.size);
  if (size > largest_blob || blob.start < address || blob.end <= blob.start || blob.end - address > size)
    return std::nullopt;
  blob.frame_complete = blob.start + ByteReader(header, field.frame_complete).extended<std::int16_t>();
  bytes_ += sizeof blob;
  if (!blob.name.ends_with("nmethod")) return blob;
  read_compiled(header, blob);
  return blob.method ? std::optional(std::move(blob)) : std::nullopt;
}

// What cannot be read is of a process that has exited since the sample.
bool CodeCache::is_still_there(const Blob& blob) const {
  const bool is_same = blob.method
                           ? value_at<std::uint32_t>(process_, blob.address + layout_.nmethod.id) == blob.id &&
                                 find_header(blob.start) == blob.address
                           : name_at(process_, word_at(process_, blob.address + layout_.blob.name)) == blob.name;
  return is_same || !process_.is_alive();
}

// If code goes so soon after it ran, other code may have come and gone unseen.
void CodeCache::note_freed(std::uint64_t last_seen) {
  constexpr std::uint64_t few_rounds = 3;
  if (round_ - last_seen <= few_rounds) unloading_.note_freed_code();
}

Blob* CodeCache::find(std::uint64_t pc) {
  if (const auto above = blobs_.upper_bound(pc); above != blobs_.begin() && std::prev(above)->second.contains(pc)) {
    Blob& known = std::prev(above)->second;
    const std::uint64_t last_seen = std::exchange(known.round, round_);
    if (last_seen == round_) return &known;
    if (auto again = std::exchange(known.may_be_unfinished, false) ? read_blob(known.address) : std::nullopt;
        again && !again->has_lost_records && again->id == known.id && again->start == known.start &&
        again->end == known.end) {
      again->since = known.since;
      again->round = round_;
      known = std::move(*again);
    }
    if (is_still_there(known)) return &known;
    blobs_.erase(std::prev(above));
    note_freed(last_seen);
  }
  const std::uint64_t address = find_header(pc);
  std::optional<Blob> blob = address != 0 ? read_blob(address) : std::nullopt;
  if (!blob || !blob->contains(pc)) return nullptr;
  blob->round = round_;
  // One that it overlaps is stale, but may be in use by this round's walk.
  for (auto next = blobs_.lower_bound(blob->start); next != blobs_.end() && next->first < blob->end;) {
    if (next->second.round == round_) return nullptr;
    note_freed(next->second.round);
    next = blobs_.erase(next);
  }
  // The stubs that have a frame were made at the VM's start.
  blob->since = !blob->method && blob->frame_size > 0 ? attach::Time::min() : unloading_.look_at_code();
  blob->may_be_unfinished = blob->since + std::chrono::seconds(1) > attach::Clock::now();
  const std::uint64_t start = blob->start;
  return &blobs_.emplace(start, std::move(*blob)).first->second;
}

Blob* CodeCache::with_header(std::uint64_t address) {
  const std::uint64_t field = address + layout_.blob.code;
  return find(layout_.has_offsets() ? address + value_at<std::uint32_t>(process_, field)
                                    : word_at(process_, field));
}

}  // namespace sampler::unwind::hotspot
