#include "unwind/runtimes/ruby/frame_reader.h"

#include "unwind/runtimes/ruby/frames.h"

namespace sampler::unwind::ruby {
namespace {

using attach::Bytes;
using vm::NotedFrame;

// Where the last letters of a string begin, unless they lie in its first `string_size` bytes.
std::uint64_t end_of(vm::Text text, std::uint64_t string, std::size_t letters) {
  return text.address + text.size - string <= string_size ? 0
                                                          : text.address + text.size - std::min(text.size, letters);
}

}  // namespace

std::uint64_t FrameReader::mark_of_string(std::uint64_t address) const {
  const vm::Text text = text_in(strings_.at(address), address, layout_);
  const std::uint64_t end = end_of(text, address, marked_letters);
  return mix_in(mix({address, text.size}),
                end == 0 ? attach::slice(strings_.at(address), text.address - address, text.size)
                         : string_ends_.at(end).first(std::min(text.size, marked_letters)));
}

// Freed memory is used again at once, so equal pointers are not enough: the letters count too.
void FrameReader::identify(const attach::Process& process, std::span<NotedFrame> frames) {
  const auto body_of = [&](const NotedFrame& frame) {
    return has_type(objects_.word(frame.code), Internal::instructions) ? objects_.word(frame.code, body_in_sequence)
                                                                       : 0;
  };
  const auto strings_of = [&](const NotedFrame& frame) {
    return std::array{bodies_.word(body_of(frame), body_field::label),
                      bodies_.word(body_of(frame), body_field::path)};
  };
  const auto method_field = [&](const NotedFrame& frame, std::uint64_t offset) {
    return has_type(objects_.word(frame.method), Internal::method) ? objects_.word(frame.method, offset) : 0;
  };
  const auto read = [&](auto& batch, const auto& want) {
    for (const NotedFrame& frame : frames) want(frame);
    batch.read(process);
  };
  // `find_methods` has just read some of them, if these are its frames.
  if (frames.data() != frames_.data()) objects_.clear();
  bodies_.clear();
  strings_.clear();
  string_ends_.clear();
  read(objects_, [&](const NotedFrame& frame) {
    objects_.want(frame.code);
    objects_.want(frame.method);
  });
  read(objects_, [&](const NotedFrame& frame) {
    objects_.want(frame.code == 0 ? method_field(frame, definition_in_method) : 0);
  });
  read(bodies_, [&](const NotedFrame& frame) { bodies_.want(body_of(frame)); });
  read(strings_, [&](const NotedFrame& frame) {
    for (const std::uint64_t string : strings_of(frame)) strings_.want(string);
  });
  read(string_ends_, [&](const NotedFrame& frame) {
    for (const std::uint64_t string : strings_of(frame))
      string_ends_.want(end_of(text_in(strings_.at(string), string, layout_), string, marked_letters));
  });
  for (NotedFrame& frame : frames) {
    const std::uint64_t owner = method_field(frame, owner_in_method);
    const std::uint64_t body = body_of(frame);
    const auto [label, path] = strings_of(frame);
    frame.mark = 0;
    if (frame.code == 0 && owner != 0) {
      const Bytes definition = objects_.at(method_field(frame, definition_in_method));
      frame.c_function = word_in(definition, function_in_definition);
      frame.mark = 1 | mix({owner, frame.c_function, word_in(definition, name_in_definition)});
    } else if (has_type(strings_.word(label), Type::string)) {
      frame.mark =
          1 | mix({owner, body, bodies_.word(body), bodies_.word(body, body_field::instructions),
                   bodies_.word(body, body_field::first_line), mark_of_string(label), mark_of_string(path)});
    }
  }
}

bool FrameReader::copy_name(const attach::Process& process, const NotedFrame& frame, vm::NameCopy& copy) {
  const auto method = value_at<std::array<std::uint8_t, object_size>>(process, frame.method);
  const std::uint64_t owner = has_type(word_in(method, 0), Internal::method) ? word_in(method, owner_in_method) : 0;
  if (frame.code != 0) return copy_sequence_name(process, layout_, body_of(process, frame.code), owner, copy);
  if (owner == 0) return false;
  const std::uint64_t id = word_at(process, word_in(method, definition_in_method) + name_in_definition);
  return copy_c_method_name(process, layout_, id, owner, copy);
}

std::optional<std::uint32_t> FrameReader::line_of(const attach::Process& process, const NotedFrame& frame) {
  const std::uint32_t line = line_at(process, layout_, body_of(process, frame.code), frame.place);
  return is_still_there(process, frame) ? std::optional(line) : std::nullopt;
}

// Each frame's `method` is its environment so far. That of a block leads to the scope around it, and so on.
void FrameReader::find_methods(const attach::Process& process, std::span<NotedFrame> frames) {
  constexpr int deepest_block = 16;
  const auto is_in_block = [&](const NotedFrame& frame) {
    return frame.method != 0 &&
           (environments_.word(frame.method, environment_field::flags) & is_outermost_scope) == 0;
  };
  for (int depth = 0; depth < deepest_block && std::ranges::any_of(frames, is_in_block); ++depth) {
    for (NotedFrame& frame : frames) {
      if (!is_in_block(frame)) continue;
      const std::uint64_t outer = environments_.word(frame.method, environment_field::outer) / 4 * 4;
      frame.method = outer != 0 ? outer - environment_field::flags : 0;
      environments_.want(frame.method);
    }
    environments_.read(process);
  }
  objects_.clear();
  for (NotedFrame& frame : frames) {
    frame.method = is_in_block(frame) ? 0 : environments_.word(frame.method, environment_field::method);
    objects_.want(frame.method);
    objects_.want(frame.code);
  }
  objects_.read(process);
  for (NotedFrame& frame : frames) {
    if (has_type(objects_.word(frame.method), Internal::special_variables))
      frame.method = objects_.word(frame.method, method_in_variables);
  }
}

// The VM's frames for its own use are left out, as they are from a backtrace.
bool FrameReader::add_frames(const attach::Process& process, Bytes copy) {
  const auto environment_at = [&](std::size_t at) {
    return word_in(copy, at + frame_field::environment) - environment_field::flags;
  };
  environments_.clear();
  for (std::size_t at = 0; at < copy.size(); at += layout_.frame_size) environments_.want(environment_at(at));
  environments_.read(process);
  std::size_t count = 0;
  for (std::size_t at = 0; at < copy.size(); at += layout_.frame_size) {
    const std::uint64_t flags = environments_.word(environment_at(at), environment_field::flags);
    const std::uint64_t kind = flags & kind_bits;
    if (kind == c_block || kind == dummy) continue;
    frames_[count++] =
        kind == c_method ? NotedFrame{0, environment_at(at)} : NotedFrame{word_in(copy, at + frame_field::sequence),
                                                                          environment_at(at),
                                                                          word_in(copy, at + frame_field::pc),
                                                                          0,
                                                                          0,
                                                                          (flags & ends_main_loop) != 0 ? 1U : 0U};
  }
  const std::span<NotedFrame> frames = std::span(frames_).first(count);
  find_methods(process, frames);
  identify(process, frames);
  return add(process, frames);
}

// The record of a thread that has ended may still name a native thread, but it has no stack.
std::optional<FrameReader::Found> FrameReader::confirm(const attach::CapturedThread& thread,
                                                       std::uint64_t address) const {
  const ThreadStart start = thread_at(thread.process, layout_, address);
  if (start.pthread == 0) return std::nullopt;
  const bool is_same =
      thread.thread_pointer != 0
          ? start.pthread == thread.thread_pointer
          : value_at<attach::ThreadId>(thread.process, start.pthread + layout_.id_in_pthread) == thread.inner_id;
  const Context context = is_same ? value_at<Context>(thread.process, start.context) : Context();
  return context.thread == address && context.stack != 0 ? std::optional(Found{start, context}) : std::nullopt;
}

// One that the index does not have yet is most likely running, or among the newest.
std::optional<FrameReader::Found> FrameReader::find(const attach::CapturedThread& thread) {
  constexpr int most_newest = 4;
  const attach::Process& process = thread.process;
  RubyThread& known = known_[static_cast<std::size_t>(thread.inner_id) % known_.size()];
  std::optional<Found> found;
  const auto is_at = [&](std::uint64_t address) {
    found = confirm(thread, address);
    if (found) known = {thread.inner_id, address};
    return found.has_value();
  };
  if ((known.id == thread.inner_id && is_at(known.address)) || is_at(threads.find(thread.inner_id))) return found;
  const std::uint64_t ractor = word_at(process, layout_.vm + main_ractor_in_vm);
  if (is_at(lock_owner_of(process, layout_, ractor))) return found;
  std::uint64_t address = word_at(process, ractor + layout_.threads_in_ractor + 8);
  for (int tried = 0; tried < most_newest && address != 0 && !is_at(address); ++tried)
    address = thread_at(process, layout_, address).previous;
  return found;
}

// The frames are one array, which grows down from the end of the fiber's stack.
std::optional<vm::NotedThread> FrameReader::follow(const attach::CapturedThread& thread) {
  using Flag = vm::NotedThread::Flag;
  constexpr unsigned collecting_bit = 1U << 5;
  const attach::Process& process = thread.process;
  const std::optional<Found> found = find(thread);
  if (!found) return std::nullopt;
  const Context& context = found->context;
  vm::NotedThread noted = {Flag::knows_lock, found->start.context, context.newest_tag};
  if (lock_owner_of(process, layout_, found->start.ractor) == context.thread) {
    const bool collects = layout_.is_collecting != 0 &&
                          (value_at<std::uint8_t>(process, layout_.is_collecting) & collecting_bit) != 0;
    noted.flags |= Flag::holds_lock | (collects ? Flag::is_collecting : 0);
  }
  const std::uint64_t end = context.stack + 8 * context.stack_words;
  bool is_whole = (end - context.newest_frame) % layout_.frame_size == 0 && context.newest_frame >= context.stack;
  for (std::uint64_t at = context.newest_frame, rounds = 0; is_whole && at < end; ++rounds) {
    const auto copy = std::span(copy_).first(std::min(end - at, vm::frames_at_once * layout_.frame_size));
    is_whole = rounds < 2 * most_frames / vm::frames_at_once && process.read_memory(at, copy) == copy.size() &&
               add_frames(process, copy);
    at += copy.size();
  }
  if (!is_whole) noted.flags |= Flag::is_truncated;
  return noted;
}

}  // namespace sampler::unwind::ruby
