#include "tests/e2e/services/account.h"

namespace sampler::test {
namespace {

TEST_CASE("one recording gives each process of a busy box its CPU time") {
  require_file("/usr/sbin/nginx", "nginx-light");
  require_program("wrk", "wrk");
  const std::string postgres = postgres_folder();
  const Account account(GENERATE(true, false));
  for (const char* file : {"targets/service.c", "targets/target.h"})
    std::filesystem::copy(source_path(file), account.folder.path());
  const Result result =
      run(Words{"unshare", "--pid", "--net", "--fork", "--mount-proc", "--kill-child", "/usr/bin/python3",
                source_path("targets/shop_box.py"), account.profiler, postgres, "service.c"} +
              account.launcher,
          {account.folder.path()});
  INFO(result.err);
  REQUIRE(result.status == 0);
  const nlohmann::json counted = nlohmann::json::parse(result.out);
  std::map<std::string, double> by_kernel = counted.at("seconds");
  // An ordinary user may not sample the first process, which is root's.
  if (!account.launcher.empty()) by_kernel.erase("1");
  double total = 0;
  for (const auto& [id, seconds] : by_kernel) total += seconds;

  std::map<std::string, double> shares;
  std::map<std::string, int> titles;
  for (const nlohmann::json& row : account.rows_by("pid")) {
    const std::string id = row.at("pid").dump();
    const std::string title = row.at("title");
    shares[by_kernel.contains(id) ? id : counted.at("build").dump()] += row.at("self").get<double>();
    ++titles[title.substr(0, title.find(" 127.0.0.1"))];
  }
  for (const auto& [id, seconds] : by_kernel) {
    INFO("process " << id);
    CHECK_NEAR(shares[id], seconds / total, 0.03);
  }
  CHECK(titles["postgres: shop postgres"] == 3);
  CHECK(titles["nginx: worker process"] >= 1);
  CHECK(titles["python3 prices.py"] == 1);
  CHECK(titles["cc1"] >= 3);

  const output::Statistics statistics = output::read_pprof(read_file(account.stored)).statistics.value();
  CHECK_NEAR(statistics.sampled_s / total, 1, 0.1);
  CHECK(static_cast<double>(statistics.complete_stacks) > 0.97 * static_cast<double>(statistics.samples));
  CHECK(statistics.unsampled_s < 0.05 * statistics.sampled_s);
  const Stacks stacks(output_of({account.profiler, "convert", account.stored, "--processes", "-o", "-"}));
  INFO(stacks.digest());
  CHECK(stacks.weight("^python3;.*do_GET[^;]*;add_up") > 0.7 * stacks.weight("^python3;.*(PyEval|do_GET)"));
  CHECK(stacks.weight("^postgres;.*PostgresMain") > 0.7 * stacks.weight("^postgres;"));
}

}  // namespace
}  // namespace sampler::test
