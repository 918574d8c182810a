#include "output/profile/short_names.h"

#include <set>

#include "output/base/text.h"
#include "output/formats/folded.h"
#include "output/reports/report_writer.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

std::string at_of(const std::string& type) {
  return "std::vector<shop::model::" + type + ", std::allocator<shop::model::" + type + "> >::at";
}

TEST_CASE("a name loses its arguments and then its packages and then its class") {
  const std::string name = "shop::model::Cart<shop::model::Order, long>::total_with_tax";
  CHECK(fit_name(name, 60) == name);
  CHECK(fit_name(name, 40) == "shop::model::Cart<…>::total_with_tax");
  CHECK(fit_name(name, 30) == "Cart<…>::total_with_tax");
  CHECK(fit_name(name, 5) == "total_with_tax");
}

TEST_CASE("a function keeps its own name in every language") {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"std::operator<< <std::char_traits<char> >", "operator<< <…>"},
      {"std::operator+<char, std::char_traits<char> >", "operator+<…>"},
      {"shop::operator==<shop::model::Order>", "operator==<…>"},
      {"shop::operator<<shop::model::Order>", "operator<<…>"},
      {"shop::operator<=><shop::model::Order>", "operator<=><…>"},
      {"std::less<std::basic_string<char> >::operator()", "operator()"},
      {"shop::Money<long, 100>::operator std::string", "operator std::string"},
      {"shop::run(std::vector<int> const&)::{lambda(std::vector<int> const&)#2}::operator()",
       "run(…)::{lambda(…)#2}::operator()"},
      {"shop::apply<&(shop::Money::operator<), long>", "apply<…>"},
      {"com.shop.model.Cart$Line.<init>", "Cart$Line.<init>"},
      {"Shop.Model.Cart<System.Int32>..ctor", "Cart<…>..ctor"},
      {"Shop.Model.Cart.Total.{lambda#1}", "Total.{lambda#1}"},
      {"github.com/acme/shop/cart.(*Cart).Total.func1", "Total.func1"},
      {"Cart.total.<locals>.<genexpr>", "total.<locals>.<genexpr>"},
      {"shop::cart::total (/home/a (b)/src/cart.rs:12)", "total (cart.rs:12)"},
      {"Shop.Cart.Add [wrapper]", "Add [wrapper]"},
      {"<module> shop.py", "<module> shop.py"},
      {"(anonymous) shop.js:12", "(anonymous) shop.js:12"},
      {"libshop.so.1+0x1a40", "libshop.so.1+0x1a40"},
      {"[sleeping in read: /var/a.b]", "[sleeping in read: /var/a.b]"},
      {"shop::broken<int", "shop::broken<int"},
  };
  for (const auto& [name, own] : names) CHECK(fit_name(name, 1) == own);
  CHECK(fit_name("<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop", 30) == "<Vec<T, A> as Drop>::drop");
}

TEST_CASE("functions that would be shortened alike are told apart") {
  const std::vector<std::string> whole = {
      at_of("Order"),       at_of("Refund"),     at_of("Order"), "f<A, B, long long>",
      "f<B, A, long long>", "shop::cart::total", "total"};
  std::vector<NameToFit> wanted;
  wanted.reserve(whole.size());
  for (const std::string& name : whole) wanted.push_back({name, name.size() > 30 ? 30U : 8U});
  CHECK(fit_names(wanted) == std::vector<std::string>{"std::vector<…>::at (…Order…)",
                                                      "std::vector<…>::at (…Refund…)",
                                                      "std::vector<…>::at (…Order…)", "f<…> (#1)", "f<…> (#2)",
                                                      "total (…shop…)", "total"});
}

TEST_CASE("hostile names stay distinct and printable at any width") {
  std::set<std::string> whole;
  for (const std::string& name : test::hostile_names())
    whole.insert({printable(name), printable("a::" + name), printable(name + "::a")});
  for (const std::size_t width : {0, 3, 20}) {
    std::vector<NameToFit> wanted;
    wanted.reserve(whole.size());
    for (const std::string& name : whole) wanted.push_back({name, width});
    const std::vector<std::string> fitted = fit_names(wanted);
    CHECK(std::set(fitted.begin(), fitted.end()).size() == whole.size());
    for (const std::string& name : fitted) CHECK(printable(name) == name);
  }
}

TEST_CASE("tables shorten names to the terminal and JSON keeps them") {
  const std::string name = at_of("OrderWithDiscount");
  const Profile profile = read_folded(name + " 10\n");
  CHECK(write_report(profile, 1, {}, {}).ends_with("  std::vector<…>::at\n"));
  CHECK(write_report(profile, 1, {}, {.width = 44}).ends_with("  at\n"));
  CHECK(write_report(profile, 1, {}, {Style::Kind::markdown}).ends_with("| `std::vector<…>::at` |\n"));
  CHECK_HAS(write_report(profile, 1, {}, {.width = 60, .full_names = true}), name);
  CHECK_HAS(write_report(profile, 1, {}, {Style::Kind::json}), name);
}

TEST_CASE("a name from a table works as a pattern") {
  CHECK(Pattern::of_function("std::vector<…>::at (…Order…)").matches(at_of("Order")));
  CHECK(Pattern::of_function("std::map<…>::operator[]").matches("std::map<int, long>::operator[]"));
  CHECK(Pattern::of_function("(anonymous) shop.js:12").matches("(anonymous) shop.js:12"));
  CHECK(Pattern::of_function("(?i)^PARSE|render$").matches("parse_all"));
  CHECK(!Pattern::of_function("^parse$").matches("parse_all"));
  CHECK(!Pattern::of_function("std::vector<…>::at (…Order…)").matches(at_of("Refund")));
  CHECK(Pattern::of_function("Flags::operator|").matches("shop::Flags::operator|"));
  CHECK(!Pattern::of_function("Flags::operator|").matches("main"));
  CHECK_THROWS(Pattern::of_function("parse("));
  CHECK_THROWS(Pattern::of_function("shop::(Table"));
}

}  // namespace
}  // namespace sampler::output
