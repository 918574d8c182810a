#include "unwind/runtimes/hotspot/carriers.h"

#include "unwind/runtimes/hotspot/calls.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

void Carriers::catch_up() {
  const std::uint64_t pc = stepper_.return_barrier();
  if (pc == 0 || reader_ || looks_left_ == 0) return;
  --looks_left_;
  const std::uint64_t entry = entry_in_thread(context_.process->read_bytes(pc, 32));
  const auto chunks = Chunks::find(heap_);
  if (entry != 0 && chunks)
    reader_.set(std::make_shared<ChunkReader>(heap_.vm(), layout_, *chunks, ReturnBarrier{pc, entry}));
}

// The VM writes the code of this native method itself, and its frame is the entry.
const Blob* Carriers::find_entry_code() {
  constexpr std::uint32_t most_methods = 256;
  const attach::Process& process = *context_.process;
  const Class* type = entry_method_ == 0 ? heap_.classes().well_known("jdk.internal.vm.Continuation") : nullptr;
  if (type != nullptr) {
    const std::uint64_t array = word_at(process, type->address + layout_.methods.of_class);
    for (const std::uint64_t address :
         words_at(process, array + 8, std::min(value_at<std::uint32_t>(process, array), most_methods))) {
      const auto method = stepper_.method_at(address);
      if (method && method->source.name.ends_with(".enterSpecial")) entry_method_ = address;
    }
  }
  return stepper_.blob_with_header(word_at(process, entry_method_ + layout_.methods.code));
}

bool Carriers::cross(Cursor& cursor, Frames& frames) {
  constexpr std::uint64_t most_argument_bytes = 2064;
  cursor.wants_stop = cursor.wants_stop || reader_;
  const std::span<const std::uint64_t> notes = reader_.notes_in(cursor.notes);
  if (notes.empty() || notes[0] - cursor.registers.sp() > most_argument_bytes) return false;
  const Blob* code = find_entry_code();
  if (code == nullptr) return false;
  const std::uint64_t pc = code->end - 1;
  // While a thread is being frozen, the frames on its stack are in its chunk too.
  if (Calls(context_, frames, 1).innermost() == "jdk.internal.vm.Continuation.doYield") return false;
  const std::size_t thawed = frames.size();
  if (!stepper_.add_frozen(notes.subspan(1), cursor.time, frames) ||
      Calls(context_, std::span(frames).subspan(thawed), 1).innermost() == "java.lang.Object.wait0") {
    frames.resize(thawed);
    return false;
  }
  cursor.registers.set(attach::reg::pc, pc);
  cursor.registers.set(attach::reg::sp, notes[0]);
  return true;
}

}  // namespace sampler::unwind::hotspot
