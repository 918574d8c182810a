#pragma once

#include "unwind/runtimes/ruby/layout.h"
#include "unwind/runtimes/target_memory.h"
#include "unwind/runtimes/vm/name_copy.h"

namespace sampler::unwind::ruby {

// The low bits of an object's first word.
enum class Type : std::uint8_t { klass = 2, module = 3, string = 5, array = 7, internal = 0x1a };
constexpr bool has_type(std::uint64_t flags, Type type) { return flags % 32 == static_cast<std::uint64_t>(type); }

// The kinds of internal objects.
enum class Internal : std::uint8_t { special_variables = 2, method = 6, instructions = 7 };
constexpr bool has_type(std::uint64_t flags, Internal kind) {
  return has_type(flags, Type::internal) && (flags >> 12) % 16 == static_cast<std::uint64_t>(kind);
}

// Of a string, that its letters lie elsewhere. Of an array, that its items do not.
constexpr std::uint64_t place_flag = 1U << 13;

// As much of a string as `text_in` needs.
constexpr std::size_t string_size = 40;
// None of it unless `start` is a copy of a string at `address`.
vm::Text text_in(attach::Bytes start, std::uint64_t address, const Layout& layout);

// Reads objects by their addresses, and allocates nothing. What is not of the kind that is asked for gives 0.
class Objects {
 public:
  Objects(const attach::Process& process, const Layout& layout) : process_(process), layout_(layout) {}

  vm::Text text(std::uint64_t string) const;
  std::uint64_t item(std::uint64_t array, std::uint64_t index) const;

  vm::Text name_of_symbol(std::uint64_t id) const;
  bool is_named(std::uint64_t id, std::string_view name) const;

  // The class or module whose methods a class has, which for a singleton class is another.
  struct Owner {
    vm::Text path;  // none of it unless it has a lasting name
    bool is_singleton = false;
  };
  Owner owner(std::uint64_t klass) const;

  // Until 3.2: the id of the instance variable of a class that has that name; 0 if it has none.
  std::uint64_t id_of_variable(std::uint64_t klass, std::string_view name) const;

 private:
  struct Variable {
    std::uint64_t id = 0;
    std::uint64_t value = 0;
  };

  template <typename Predicate>
  Variable find_variable(std::uint64_t klass, const Predicate& is_wanted_id) const;

  const attach::Process& process_;
  const Layout& layout_;
};

}  // namespace sampler::unwind::ruby
