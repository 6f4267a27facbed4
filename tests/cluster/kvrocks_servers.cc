// Runs Kvrocks servers for a script, until its standard input ends. Once they are ready it prints a
// gateway's settings for them, and then an empty line.

#include <iostream>
#include <limits>

#include "tests/support/kvrocks_cluster.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2) {
    std::cerr << "Usage: kvrocks_servers REPLICAS SENTINELS\n";
    return 2;
  }
  const smgate::test::KvrocksCluster servers(
      {.replicas = std::stoul(arguments[0]), .sentinels = std::stoul(arguments[1])});
  std::cout << servers.toml() << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
