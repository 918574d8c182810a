#include <protozero/pbf_reader.hpp>
#include <unordered_map>

#include "output/error.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/formats/pprof_fields.h"
#include "output/text.h"

namespace sampler::output {
namespace {

using std::chrono::nanoseconds;

[[noreturn]] void refuse(const std::string& fault) {
  throw Error("not a pprof profile, or a damaged one: " + fault,
              "give a whole .pb.gz file; folded stacks have no addresses");
}

// One protobuf message, whose fields may come in any order.
class Message {
 public:
  explicit Message(std::string_view bytes) {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      const std::uint32_t tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        fields_.push_back({tag, reader.get_uint64(), std::nullopt});
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        fields_.push_back({tag, 0, std::string_view(view.data(), view.size())});
      } else {
        reader.skip();
      }
    }
  }

  std::uint64_t number(std::uint32_t tag) const {
    const std::vector<std::uint64_t> all = numbers(tag);
    return all.empty() ? 0 : all.back();
  }

  // Packed or not.
  std::vector<std::uint64_t> numbers(std::uint32_t tag) const {
    std::vector<std::uint64_t> all;
    for (const Field& field : fields_) {
      if (field.tag != tag) continue;
      if (!field.bytes) all.push_back(field.number);
      const std::string_view packed = field.bytes.value_or("");
      for (const char* next = packed.begin(); next != packed.end();)
        all.push_back(protozero::decode_varint(&next, packed.end()));
    }
    return all;
  }

  std::vector<std::string_view> parts(std::uint32_t tag) const {
    std::vector<std::string_view> all;
    for (const Field& field : fields_) {
      if (field.tag == tag && field.bytes) all.push_back(*field.bytes);
    }
    return all;
  }

 private:
  struct Field {
    std::uint32_t tag = 0;
    std::uint64_t number = 0;
    std::optional<std::string_view> bytes;
  };

  std::vector<Field> fields_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : root_(bytes), strings_(root_.parts(field::profile::string_table)) {}

  Profile read() {
    for (const std::uint64_t comment : root_.numbers(field::profile::comment)) {
      if (is_stored_comment(text(comment))) profile_.statistics = parse_stored_comment(text(comment));
    }
    read_sample_types();
    profile_.period = nanoseconds(root_.number(field::profile::period));
    profile_.started = nanoseconds(root_.number(field::profile::time_nanos));
    profile_.duration = nanoseconds(root_.number(field::profile::duration_nanos));
    for (const std::string_view part : root_.parts(field::profile::mapping)) read_mapping(Message(part));
    for (const std::string_view part : root_.parts(field::profile::function)) read_function(Message(part));
    for (const std::string_view part : root_.parts(field::profile::location)) read_location(Message(part));
    for (const std::string_view part : root_.parts(field::profile::sample)) read_stack(Message(part));
    return std::move(profile_);
  }

 private:
  using Ids = std::unordered_map<std::uint64_t, Index>;

  static Index index_of(const Ids& ids, std::uint64_t id) {
    const auto found = ids.find(id);
    if (found == ids.end()) refuse("it refers to a part that it lacks");
    return found->second;
  }

  static std::uint32_t small(const Message& message, std::uint32_t tag) {
    return static_cast<std::uint32_t>(message.number(tag));
  }

  std::string text(std::uint64_t id) const {
    if (id >= strings_.size()) refuse("it refers to a string that it lacks");
    return printable(strings_[id]);
  }

  std::string text(const Message& message, std::uint32_t tag) const { return text(message.number(tag)); }

  void read_sample_types() {
    const std::vector<std::string_view> types = root_.parts(field::profile::sample_type);
    if (types.size() != 2 || text(Message(types[0]), field::value_type::unit) != "count" ||
        text(Message(types[1]), field::value_type::unit) != "nanoseconds") {
      throw Error("the file holds no count of samples and their time", "use a CPU or wall-time profile");
    }
    profile_.time_kind = text(Message(types[1]), field::value_type::type);
  }

  void read_mapping(const Message& message) {
    mappings_[message.number(field::mapping::id)] = static_cast<Index>(profile_.mappings.size());
    profile_.mappings.push_back({text(message, field::mapping::filename), text(message, field::mapping::build_id),
                                 message.number(field::mapping::memory_start),
                                 message.number(field::mapping::memory_limit),
                                 message.number(field::mapping::file_offset)});
  }

  void read_function(const Message& message) {
    functions_[message.number(field::function::id)] = static_cast<Index>(profile_.functions.size());
    profile_.functions.push_back({text(message, field::function::name), text(message, field::function::system_name),
                                  text(message, field::function::filename),
                                  small(message, field::function::start_line)});
  }

  void read_location(const Message& message) {
    locations_[message.number(field::location::id)] = static_cast<Index>(profile_.locations.size());
    Location& location = profile_.locations.emplace_back();
    if (const std::uint64_t id = message.number(field::location::mapping_id))
      location.mapping = index_of(mappings_, id);
    location.address = message.number(field::location::address);
    for (const std::string_view part : message.parts(field::location::line)) {
      const Message line(part);
      location.lines.push_back({index_of(functions_, line.number(field::line::function_id)),
                                small(line, field::line::line), small(line, field::line::discriminator)});
    }
  }

  void read_stack(const Message& message) {
    const std::vector<std::uint64_t> values = message.numbers(field::sample::value);
    if (values.size() != 2) refuse("a sample has the wrong number of values");
    Labels labels;
    for (const std::string_view part : message.parts(field::sample::label)) {
      const Message label(part);
      labels[text(label, field::label::key)] = text(label, field::label::str);
    }
    const auto [set, is_new] = label_sets_.try_emplace(labels, static_cast<Index>(profile_.label_sets.size()));
    if (is_new) profile_.label_sets.push_back(std::move(labels));

    Stack stack = {{}, set->second, values[0], nanoseconds(values[1])};
    for (const std::uint64_t id : message.numbers(field::sample::location_id))
      stack.locations.push_back(index_of(locations_, id));
    profile_.stacks.push_back(std::move(stack));
  }

  Message root_;
  std::vector<std::string_view> strings_;
  Profile profile_;
  Ids mappings_;
  Ids functions_;
  Ids locations_;
  std::map<Labels, Index> label_sets_;
};

}  // namespace

Profile read_pprof(std::string_view file) try {
  return is_gzip(file) ? Reader(gunzip(file)).read() : Reader(file).read();
} catch (const protozero::exception& error) {
  refuse(error.what());
}

}  // namespace sampler::output
