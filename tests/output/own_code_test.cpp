#include "output/formats/folded.h"
#include "output/query/folding.h"
#include "output/reports/report_writer.h"
#include "tests/output/placed_frames.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

std::string own_stacks(const std::vector<std::string>& stacks, const std::vector<Pattern>& claims = {}) {
  Profile profile = profile_of_frames(stacks);
  fold(profile, {.libraries = true}, claims);
  return write_folded(profile, {});
}

const std::string native_start =
    "_start|/srv/shop;__libc_start_main|/usr/lib/libc.so.6;main|/srv/shop|/src/shop.cpp;";

TEST_CASE("templates and libraries and the kernel are charged to the native function that calls them") {
  CHECK(own_stacks({native_start + "index|/srv/shop|/src/shop.cpp;+find||/usr/include/c++/12/bits/stl_map.h;"
                                   "memcmp|/usr/lib/libc.so.6;do_page_fault|[kernel]"}) == "main;index 10\n");
  CHECK(own_stacks({native_start + "std::sort<Order*>|/srv/shop;+main::{lambda}||/src/shop.cpp"}) ==
        "main;main::{lambda} 10\n");
  CHECK(own_stacks({native_start + "inflate|/srv/shop|/src/third_party/zlib/inflate.c"}) == "main 10\n");
  CHECK(own_stacks({native_start + "sha256_block|/srv/shop"}) == "main 10\n");
  CHECK(own_stacks({native_start + "core::tick|/srv/shop|/src/core.cpp"}) == "main;core::tick 10\n");
  CHECK(own_stacks(
            {"shop::main|/srv/shop|/src/main.rs;core::iter::fold|/srv/shop|/rustc/1a/library/core/src/iter.rs;"
             "serde::de|/srv/shop|/home/a/.cargo/registry/src/index/serde-1.0/src/de.rs"}) == "shop::main 10\n");
  CHECK(own_stacks(
            {"runtime.main|/srv/shop|/usr/local/go/src/runtime/proc.go;main.main|/srv/shop|/go/src/shop/main.go;"
             "shop/cart.Sum|/srv/shop|/go/src/shop/cart/sum.go;net/http.Get|/srv/shop|net/http/client.go;"
             "github.com/a/b.F|/srv/shop|/go/pkg/mod/github.com/a/b@v1.0.0/f.go"}) ==
        "main.main;shop/cart.Sum 10\n");
}

TEST_CASE("a name that only resembles a library's is the program's") {
  CHECK(own_stacks({native_start + "node::insert|/srv/shop|/src/tree.cpp"}) == "main;node::insert 10\n");
  CHECK(own_stacks({"main;core::Engine::step;sort.isra.0;hash.constprop.0;sort.Ints"}) ==
        "main;core::Engine::step;sort.isra.0;hash.constprop.0 10\n");
}

TEST_CASE("the shell that starts a program is not its code") {
  CHECK(own_stacks({native_start + "index|/srv/shop|/src/shop.cpp", "main|/usr/bin/bash;yyparse|/usr/bin/bash"}) ==
        "[outside own code] 10\nmain;index 10\n");
}

TEST_CASE("a shared library is the program's if it was built with it or is named after it") {
  CHECK(own_stacks({native_start + "price|/srv/libprices.so|/src/prices.cpp"}) == "main;price 10\n");
  CHECK(own_stacks({native_start + "query|/srv/libvendor.so"}) == "main 10\n");
  CHECK(own_stacks({"main|/srv/shop;query|/srv/libcart.so;deflate|/srv/libz.so.1"}) == "main;query 10\n");
  CHECK(own_stacks({"main|/usr/bin/curl;perform|/usr/lib/libcurl.so.4;SSL_read|/usr/lib/libssl.so.3"}) ==
        "main;perform 10\n");
  CHECK(own_stacks({"main|/usr/bin/shop;shop+0x1a40|/usr/bin/shop;libc.so.6+0x10|/lib/libc.so.6"}) ==
        "main;shop+0x1a40 10\n");
}

TEST_CASE("frameworks are charged to the managed function that calls them") {
  CHECK(own_stacks(
            {"<module> gunicorn|@|/venv/bin/gunicorn;run|@|/venv/lib/python3.12/site-packages/gunicorn/app.py;"
             "view|@|/app/views.py;dumps|@|/usr/lib/python3.12/json/__init__.py;encode|/usr/bin/python3.12"}) ==
        "view 10\n");
  CHECK(own_stacks({"run|@|node:internal/main;route|@|/app/index.js;map|@|/app/node_modules/lodash/map.js"}) ==
        "route 10\n");
  CHECK(own_stacks({"java.lang.Thread.run|@;org.apache.catalina.Valve.invoke|@;com.shop.Cart.total|@;"
                    "com.shop.Cart$$Lambda.apply|@;com.google.common.Maps.get|@"}) == "com.shop.Cart.total 10\n");
  CHECK(
      own_stacks({"Microsoft.AspNetCore.Host.Run|@Microsoft.AspNetCore;Shop.Cart.Total|@Shop|Cart.cs;"
                  "Tax.Rates.Find|@Tax;System.Collections.Generic.List<Shop.Order>.Add|@System.Private.CoreLib"}) ==
      "Shop.Cart.Total 10\n");
}

TEST_CASE("Ruby's gems and PHP's packages are charged to the function that calls them") {
  const std::string gems = "|@|/srv/shop/vendor/bundle/ruby/3.1.0/gems/";
  CHECK(own_stacks({"<main> bundle|@|/usr/bin/bundle;Puma::Server#run" + gems +
                    "puma-6.4.2/lib/puma/server.rb;"
                    "Cart#total|@|/srv/shop/app/cart.rb;Money#round" +
                    gems +
                    "money-6.19.0/lib/money.rb;"
                    "Set#add|@|/usr/lib/ruby/3.1.0/set.rb;Integer#times|@|<internal:numeric>"}) ==
        "Cart#total 10\n");
  CHECK(
      own_stacks({"<main> rdoc|@|/usr/bin/rdoc;"
                  "Kernel#require|@|/usr/lib/ruby/vendor_ruby/rubygems/core_ext/kernel_require.rb;"
                  "<main> rdoc|@|/usr/lib/ruby/gems/3.1.0/gems/rdoc-6.4.0/exe/rdoc;"
                  "RDoc::RDoc#document|@|/usr/lib/ruby/3.1.0/rdoc/rdoc.rb;Set#add|@|/usr/lib/ruby/3.1.0/set.rb"}) ==
      "<main> rdoc;RDoc::RDoc#document 10\n");
  CHECK(own_stacks(
            {"main|/usr/sbin/php-fpm8.2;{main} "
             "index.php|@|/srv/shop/index.php;Kernel::handle|@|/srv/shop/vendor/symfony/http-kernel/Kernel.php;"
             "Cart::total|@|/srv/shop/src/Cart.php;Parser::parse|@|/usr/share/php/Parser/Parser.php"}) ==
        "{main} index.php;Cart::total 10\n");
}

TEST_CASE("a program that is installed as a package is its own code") {
  const std::string packages = "|@|/venv/lib/python3.12/site-packages/";
  CHECK(own_stacks({"<module> gunicorn|@|/venv/bin/gunicorn;run" + packages + "gunicorn/app.py;view" + packages +
                    "shop/views.py;render" + packages + "django/template.py"}) == "view 10\n");
  CHECK(
      own_stacks({"_run_code|@|<frozen "
                  "runpy>;main|@|/usr/lib/python3.11/compileall.py;compile|@|/usr/lib/python3.11/py_compile.py"}) ==
      "main 10\n");
  CHECK(own_stacks({"<module> <string>|@|<string>;solve" + packages + "solver/core.py"}) ==
        "<module> <string> 10\n");
  CHECK(own_stacks({"main|/usr/lib/jvm/java/bin/javac;com.sun.tools.javac.Main.main|@;java.util.HashMap.get|@",
                    "Compile::Optimize|/usr/lib/jvm/java/lib/libjvm.so"}) ==
        "[outside own code] 10\ncom.sun.tools.javac.Main.main 10\n");
}

TEST_CASE("claims take the place of the guess") {
  const std::string stack =
      native_start + "query|/usr/lib/libdb.so;+std::max<int>||/usr/include/c++/12/bits/algo.h";
  CHECK(own_stacks({stack}, {Pattern("libdb")}) == "query 10\n");
  CHECK(own_stacks({stack}, {Pattern("libdb"), Pattern(R"(shop\.cpp)")}) == "main;query 10\n");
  CHECK(own_stacks({"com.shop.A.f|@;org.apache.B.g|@;java.util.List<org.apache.B>.h|@"},
                   {Pattern(R"(org\.apache)")}) == "org.apache.B.g 10\n");
}

TEST_CASE("a fold by name keeps what the function calls and the root") {
  Profile profile =
      read_folded("main;log;format 5\nmain;log 3\nlog;log 2\n[incomplete];log;[sleeping in write] 1\n");
  fold(profile, {{Pattern("^log$")}}, {});
  CHECK(write_folded(profile, {}) == "[incomplete];log;[sleeping in write] 1\nlog 2\nmain 3\nmain;format 5\n");
  CHECK(profile.filters == "--fold ^log$");
}

TEST_CASE("a table of own code charges waits too and ends with what is outside") {
  Profile profile =
      read_folded("main;load;pthread_cond_wait;[sleeping in futex] 30\nstart_thread;[sleeping in futex] 70\n");
  Profile for_file = profile;
  fold(for_file, {.libraries = true, .keeps_waits = true}, {});
  CHECK(write_folded(for_file, {}) ==
        "[outside own code];[sleeping in futex] 70\nmain;load;[sleeping in futex] 30\n");
  fold(profile, {.libraries = true}, {});
  const Report report = make_report(profile, {.markers_last = true});
  CHECK(report.rows.front().name == "load");
  CHECK(report.rows.back().name == "[outside own code]");
  CHECK_HAS(write_report(profile, 1, {}, {}), "70.0% is outside the program's own code. Its stacks may lack");
}

TEST_CASE("folding keeps the weight and the place of every stack") {
  std::mt19937 random(18);
  for (int round = 0; round < 50; ++round) {
    const Profile whole = test::random_profile(random);
    Profile folded = whole;
    fold(folded, {{Pattern("[1a]")}, round % 2 == 0, round % 3 == 0}, {});
    REQUIRE(folded.stacks.size() == whole.stacks.size());
    for (std::size_t index = 0; index < whole.stacks.size(); ++index) {
      CHECK(folded.stacks[index].weight == whole.stacks[index].weight);
      CHECK(!folded.stacks[index].locations.empty());
    }
  }
}

}  // namespace
}  // namespace sampler::output
