// Parses and prints a JSON document over and over: real library code, full of inlined calls and branches.
#include <cstdio>
#include <nlohmann/json.hpp>

int main(int count, char** arguments) {
  nlohmann::json orders = nlohmann::json::array();
  for (unsigned id = 0, seed = 1; id < 2000; ++id) {
    seed = seed * 1664525U + 1013904223U;
    orders.push_back({{"id", id},
                      {"customer", "customer " + std::to_string(seed % 977)},
                      {"paid", seed % 3 == 0},
                      {"items", {seed % 100, seed % 37, seed % 11}}});
  }
  std::string text = orders.dump();
  for (int round = count > 1 ? std::stoi(arguments[1]) : 1; round > 0; --round)
    text = nlohmann::json::parse(text).dump();
  std::printf("%zu\n", std::hash<std::string>()(text));
}
