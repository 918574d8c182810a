// The part of `Holders` for classes whose static initialiser is running, which every other user must wait for.
#include "unwind/runtimes/hotspot/holders.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

// Nothing leads from such a lock to its class, so all classes are looked at.
void Holders::read_initializers() {
  const attach::Process& process = heap_.process();
  const auto& klass = heap_.layout().klass;
  const auto add = [&](std::uint64_t address) {
    const std::uint64_t record = word_at(process, address + layout_.loaders.initializer);
    if (!by_record_.contains(record)) return;
    const Class* type = heap_.classes().at(address);
    if (type == nullptr || type->is_array()) return;
    const Object mirror = heap_.at(heap_.mirror_of(address));
    // From JDK 9 until it had a field of its own again, it was in one that only arrays need.
    const char* field = heap_.vm().version == 8                ? "init_lock"
                        : mirror.offset_of("<init_lock>") != 0 ? "<init_lock>"
                                                               : "componentType";
    const std::uint64_t lock = heap_.address_in(mirror, field);
    (*by_class_lock_)[lock] = {type->name, running_on(*std::ranges::find(threads_, record, &JavaThread::address))};
  };
  by_class_lock_.emplace();
  int steps_left = 500'000;
  for (std::uint64_t loader = word_at(process, layout_.loaders.first); may_be_pointer(loader) && --steps_left > 0;
       loader = word_at(process, loader + layout_.loaders.next)) {
    for (std::uint64_t address = word_at(process, loader + klass.first_of_loader);
         may_be_pointer(address) && --steps_left > 0; address = word_at(process, address + klass.next))
      add(address);
  }
}

std::string Holders::set_initializer(const Object& lock, RuntimeWait& wait) {
  if (!by_class_lock_) read_initializers();
  const auto found = by_class_lock_->find(lock.address);
  if (found == by_class_lock_->end()) return {};
  const auto& [name, holder] = found->second;
  wait.holder_thread = holder.thread;
  wait.holder_task = holder.task;
  return name;
}

}  // namespace sampler::unwind::hotspot
