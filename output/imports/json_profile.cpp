#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/imports/imports.h"
#include "output/imports/json_formats.h"
#include "output/io/text_file.h"
#include "output/profile/limits.h"
#include "output/query/pattern.h"

namespace sampler::output {
namespace {

// Without the library's own prefix, as in "[json.exception.parse_error.101] ".
std::string fault_of(const nlohmann::json::exception& error) {
  const std::string_view text = error.what();
  return shortened(printable(text.substr(text.find("] ") + 2, 800)), 200);
}

constexpr const char* json_formats_read = "of JSON, only .cpuprofile and speedscope's own format are read";

}  // namespace

void refuse_json(const std::string& fault) { throw Error(fault, "copy or save the profile again"); }

double amount_in(const nlohmann::json& number, std::string_view what) {
  const double amount = number.is_number() ? number.get<double>() : -1;
  if (amount < 0 || amount > 0x1p53) refuse_json(fmt::format("{} is negative, too large or no number", what));
  return amount;
}

const nlohmann::json& list_in(const nlohmann::json& object, const char* key) {
  if (!object.at(key).is_array()) refuse_json(fmt::format("'{}' is not a list", key));
  return object.at(key);
}

bool is_json(std::string_view text) {
  static const Pattern start("^\uFEFF?\\s*\\{\\s*\"");
  return start.matches(text);
}

Profile read_json_profile(std::string_view text, Allowance allowance) try {
  // A document in memory takes that many times the size of its text.
  constexpr std::size_t expansion = 24;
  limit::check(text.size(), 500'000'000, "bytes of JSON");
  allowance.spend(expansion * text.size());
  const nlohmann::json file = nlohmann::json::parse(trimmed(text));
  ImportedProfile profile(allowance);
  if (file.contains("shared") && file.contains("profiles")) return read_speedscope(file, profile);
  if ((file.contains("nodes") || file.contains("head")) && file.contains("startTime"))
    return read_cpuprofile(file, profile);
  throw ForeignFile("it is JSON, not a profile that can be read", json_formats_read);
} catch (const nlohmann::json::parse_error& error) {
  static const Pattern of_profiles(R"re("(callFrame|functionName|shared|profiles)"|speedscope)re");
  const std::string fault = "the JSON is damaged or cut short: " + fault_of(error);
  if (of_profiles.matches(text)) refuse_json(fault);
  throw ForeignFile(fault, json_formats_read);
} catch (const nlohmann::json::exception& error) {
  refuse_json("the profile is damaged: " + fault_of(error));
}

}  // namespace sampler::output
