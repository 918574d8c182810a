#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace sampler::output {

// One protobuf message, whose fields may come in any order. Each method throws protozero::exception.
class ProtoMessage {
 public:
  explicit ProtoMessage(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }

  // Calls `on_number(tag, number)` or `on_part(tag, bytes)` for each field.
  template <typename OnNumber, typename OnPart>
  void for_each_field(const OnNumber& on_number, const OnPart& on_part) const {
    for (protozero::pbf_reader reader(bytes_.data(), bytes_.size()); reader.next();) {
      const std::uint32_t tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        on_number(tag, reader.get_uint64());
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        on_part(tag, std::string_view(view.data(), view.size()));
      } else {
        reader.skip();
      }
    }
  }

  template <typename Visit>
  void for_each_part(std::uint32_t wanted, const Visit& visit) const {
    for_each_field([](std::uint32_t, std::uint64_t) {},
                   [&](std::uint32_t tag, std::string_view part) {
                     if (tag == wanted) visit(ProtoMessage(part));
                   });
  }

  // Packed or not.
  template <typename Visit>
  void for_each_number(std::uint32_t wanted, const Visit& visit) const {
    for_each_field(
        [&](std::uint32_t tag, std::uint64_t number) {
          if (tag == wanted) visit(number);
        },
        [&](std::uint32_t tag, std::string_view packed) {
          for (const char* next = packed.begin(); tag == wanted && next != packed.end();)
            visit(protozero::decode_varint(&next, packed.end()));
        });
  }

  // 0 if it is absent.
  std::uint64_t number(std::uint32_t tag) const {
    std::uint64_t last = 0;
    for_each_number(tag, [&](std::uint64_t number) { last = number; });
    return last;
  }

 private:
  std::string_view bytes_;
};

}  // namespace sampler::output
