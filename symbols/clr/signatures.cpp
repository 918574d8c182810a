#include "symbols/clr/signatures.h"

#include <map>

namespace sampler::symbols {
namespace {

// ECMA-335, II.23.1.16. Those from 0x3b on are the runtime's own.
// clang-format off
enum Element : std::uint8_t {
  pointer = 0x0f, reference, value_type, class_type, type_parameter, array, instance, function_pointer = 0x1b,
  vector = 0x1d, method_parameter, required_modifier, optional_modifier, own_parameter = 0x3b, native_layout = 0x3d,
  other_module = 0x3f, pinned = 0x45,
};
enum Flag : std::uint32_t {
  has_arguments = 0x04, by_slot = 0x08, by_reference = 0x10, is_constrained = 0x20, has_owner = 0x40,
  is_elsewhere = 0x80,
};

const std::map<std::uint8_t, std::string_view> simple_types = {
    {0x01, "Void"}, {0x02, "Boolean"}, {0x03, "Char"}, {0x04, "SByte"}, {0x05, "Byte"}, {0x06, "Int16"},
    {0x07, "UInt16"}, {0x08, "Int32"}, {0x09, "UInt32"}, {0x0a, "Int64"}, {0x0b, "UInt64"}, {0x0c, "Single"},
    {0x0d, "Double"}, {0x0e, "String"}, {0x16, "TypedReference"}, {0x18, "IntPtr"}, {0x19, "UIntPtr"},
    {0x1c, "Object"}, {0x3e, "__Canon"}};
// clang-format on

class Parser {
 public:
  // With no assembly, nothing gets its name.
  Parser(ByteReader& reader, const Assembly* assembly) : reader_(reader), assembly_(assembly) {}

  std::optional<ReadyToRun::Method> method() {
    const std::uint32_t flags = number();
    if ((flags & is_elsewhere) != 0) {
      number();
      assembly_ = nullptr;
    }
    std::string owner = (flags & has_owner) != 0 ? type(assembly_) : "";
    const std::uint32_t row = number();
    if ((flags & has_arguments) != 0) types(number(), nullptr);
    if ((flags & is_constrained) != 0) type(nullptr);
    if (assembly_ == nullptr || !reader_.ok() || (flags & by_slot) != 0 || owner.starts_with('?'))
      return std::nullopt;
    if ((flags & by_reference) != 0) {
      if (owner.empty()) return std::nullopt;
      return ReadyToRun::Method{owner, std::string(assembly_->metadata().text(Metadata::member_ref, row, 1))};
    }
    if (owner.empty()) owner = assembly_->type_name(Metadata::type_def, assembly_->owner_of(row));
    return ReadyToRun::Method{owner, std::string(assembly_->method_name(row)), row};
  }

 private:
  std::uint32_t number() { return read_compressed(reader_); }

  std::string types(std::uint32_t count, const Assembly* names) {
    std::string text;
    for (; count > 0 && reader_.ok(); --count) text += (text.empty() ? "" : ",") + type(names);
    return text;
  }

  std::string named_type(const Assembly* names) {
    const std::uint32_t token = number();
    if (names == nullptr || (token & 3) > 1) return "?";
    return names->type_name((token & 3) == 0 ? Metadata::type_def : Metadata::type_ref, token >> 2);
  }

  std::string array_type(const Assembly* names) {
    const std::string element = type(names);
    const std::uint32_t rank = std::clamp(number(), 1U, 32U);
    for (int list = 0; list < 2; ++list) {
      for (std::uint32_t left = std::min(number(), rank); left > 0; --left) number();
    }
    return element + "[" + std::string(rank - 1, ',') + "]";
  }

  std::string type(const Assembly* names) {
    constexpr int most_parts = 500;
    if (++parts_ > most_parts) reader_.fail();
    const std::uint8_t element = reader_.byte();
    if (const auto simple = simple_types.find(element); simple != simple_types.end())
      return "System." + std::string(simple->second);
    switch (element) {
      case value_type:
      case class_type: return named_type(names);
      case pointer: return type(names) + "*";
      case reference: return type(names) + "&";
      case vector: return type(names) + "[]";
      case array: return array_type(names);
      case instance: {
        const std::string generic = type(names);
        return generic + "[" + types(number(), names) + "]";
      }
      case native_layout:
      case pinned: return type(names);
      case required_modifier:
      case optional_modifier: number(); return type(names);
      case other_module: number(); return type(nullptr);
      case function_pointer:
        if ((reader_.byte() & 0x10) != 0) number();
        types(number() + 1, nullptr);
        return "System.IntPtr";
      case type_parameter:
      case method_parameter:
      case own_parameter: number(); return "?";
      default: reader_.fail(); return "?";
    }
  }

  ByteReader& reader_;
  const Assembly* assembly_;
  int parts_ = 0;
};

}  // namespace

void skip_method_signature(ByteReader& reader) { Parser(reader, nullptr).method(); }

std::optional<ReadyToRun::Method> read_method_signature(Bytes signature, const Assembly& assembly) {
  ByteReader reader(signature);
  return Parser(reader, &assembly).method();
}

}  // namespace sampler::symbols
