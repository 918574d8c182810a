#include "unwind/runtimes/go/other_stacks.h"

#include "attach/target/process.h"
#include "unwind/go_code.h"
#include "unwind/runtimes/target_memory.h"

// The notes are, for each piece, its address, its number of words, and those words.
namespace sampler::unwind::go {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::size_t header_words = 2;

struct Piece {
  std::uint64_t address = 0;
  attach::Bytes bytes;
};

attach::Bytes bytes_of(std::span<const std::uint64_t> words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes()};
}

class Search {
 public:
  Search(const RuntimeCode& code, const attach::CapturedThread& thread, std::span<std::uint64_t> room)
      : code_(code), process_(thread.process), room_(room) {
    pieces_[0] = {thread.sp, thread.stack};
  }

  std::size_t used() const { return used_; }

  // To the goroutine's first frame, or to where C has called.
  void follow_frame_pointers(std::uint64_t fp) {
    for (std::size_t size = 4U << 10; frames_left_ > 0 && may_be_pointer(fp); --frames_left_) {
      attach::Bytes record = copied_from(fp);
      if (record.size() < 2 * word) record = copy(fp, std::exchange(size, 4 * size));
      if (record.size() < 2 * word) return;
      fp = word_in(record, 0);
      if (code_.cgocallback.contains(word_in(record, word))) return copy_system_stack(fp);
    }
  }

  // For the return addresses of switches, since C code and the kernel hide the frame pointer. False if the stack
  // seems to go on beyond these bytes.
  bool scan(attach::Bytes stack) {
    for (std::size_t at = 0; at + word <= stack.size(); at += word) {
      if (words_left_ == 0) return true;
      --words_left_;
      const std::uint64_t value = word_in(stack, at);
      // They lie in this order.
      if (value < code_.systemstack.start || value >= code_.goexit.end) continue;
      if (code_.goexit.contains(value)) return true;
      // A callee's first act is to save the frame pointer below its return address.
      if (code_.systemstack.contains(value)) follow_frame_pointers(word_in(stack, at - word));
      if (code_.cgocallback.contains(value)) copy_system_stack(word_in(stack, at - word));
      if (code_.asmcgocall.contains(value) && copy_caller_of_c(stack.subspan(at + word))) return true;
    }
    return false;
  }

 private:
  void copy_system_stack(std::uint64_t address) {
    if (!may_be_pointer(address) || --switches_left_ < 0 || scan(copied_from(address))) return;
    for (std::size_t size = 8U << 10;; size *= 8) {
      const attach::Bytes stack = have(address, size);
      if (scan(stack) || stack.size() < size) return;
    }
  }

  bool copy_caller_of_c(attach::Bytes frame) {
    constexpr std::uint64_t largest_stack = 1U << 30;
    if (!code_.saved_goroutine || --switches_left_ < 0) return true;
    const std::uint64_t goroutine = word_in(frame, *code_.saved_goroutine);
    const std::uint64_t depth = word_in(frame, *code_.saved_goroutine - word);
    if (!may_be_pointer(goroutine) || depth == 0 || depth > largest_stack) return false;
    const std::uint64_t end = word_in(have(goroutine + goroutine_stack_end, word), 0);
    if (!may_be_pointer(end)) return false;
    scan(have(end - depth, depth));
    return true;
  }

  // The most that one piece has.
  attach::Bytes copied_from(std::uint64_t address) const {
    attach::Bytes longest;
    for (const Piece& piece : std::span(pieces_).first(count_)) {
      const attach::Bytes bytes = attach::slice(piece.bytes, address - piece.address);
      if (bytes.size() > longest.size()) longest = bytes;
    }
    return longest;
  }

  attach::Bytes have(std::uint64_t address, std::size_t size) {
    const attach::Bytes bytes = copied_from(address);
    return bytes.size() >= size ? bytes.first(size) : copy(address, size);
  }

  // As much as is there, and as the limits allow.
  attach::Bytes copy(std::uint64_t address, std::size_t size) {
    if (count_ == pieces_.size() || room_.size() - used_ <= header_words) return {};
    const auto words = room_.subspan(used_ + header_words);
    const std::size_t count = process_.read_memory(address, {reinterpret_cast<std::uint8_t*>(words.data()),
                                                             std::min(size, words.size_bytes())}) /
                              word;
    if (count > 0) {
      room_[used_] = address;
      room_[used_ + 1] = count;
      used_ += header_words + count;
    }
    pieces_[count_] = {address, bytes_of(words.first(count))};
    return pieces_[count_++].bytes;
  }

  const RuntimeCode& code_;
  const attach::Process& process_;
  std::span<std::uint64_t> room_;
  std::size_t used_ = 0;
  std::array<Piece, 1 + StackReader::most_others> pieces_;  // the thread's own copy first
  std::size_t count_ = 1;
  int frames_left_ = 10'000;
  int switches_left_ = 8;
  std::size_t words_left_ = 2 * OtherStacks::most_bytes / word;  // to scan
};

}  // namespace

std::size_t OtherStacks::read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) {
  Search search(code_, thread, notes.first(std::min(notes.size(), most_bytes / word)));
  search.follow_frame_pointers(thread.registers.get(attach::reg::fp).value_or(0));
  search.scan(thread.stack);
  return search.used();
}

void OtherStacks::lend(std::span<const std::uint64_t> notes, StackReader& stack) {
  while (notes.size() >= header_words && notes[1] <= notes.size() - header_words) {
    stack.add_other(notes[0], bytes_of(notes.subspan(header_words, notes[1])));
    notes = notes.subspan(header_words + notes[1]);
  }
}

}  // namespace sampler::unwind::go
