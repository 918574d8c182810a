#include "symbols/module.h"

#include "symbols/module_names.h"

namespace sampler::symbols {
namespace {

class NoNames final : public ModuleNames {
 public:
  NoNames(const ModuleIdentity& identity, std::vector<std::string> problems)
      : ModuleNames(identity), tables_(identity), problems_(std::move(problems)) {}

  Module& tables() override { return tables_; }
  std::vector<std::string> problems() override { return problems_; }

 private:
  Module tables_;
  std::vector<std::string> problems_;
};

}  // namespace

const std::shared_ptr<ModuleNames>& Module::names() {
  if (!names_) names_ = open_names();
  return names_;
}

std::shared_ptr<ModuleNames> Module::open_names() const { return std::make_shared<NoNames>(*this, problems_); }

}  // namespace sampler::symbols
