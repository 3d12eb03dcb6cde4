#include <csignal>
#include <cstdio>
#include <string_view>

#include "emul/guest/protocol.hpp"

int main(int count, char** words) {
  const std::string_view role = count > 2 ? words[1] : "";
  signal(SIGPIPE, SIG_IGN);
  if (role == "agent") return weft::guest::run_agent(words[2]);
  if (role == "serve" && count > 3) return weft::guest::run_broker(words[2], words + 3);
  if (role == "run" && count > 3) return weft::guest::run_stand_in(words[2], words + 3);
  std::fputs("weft-guest is weft's helper for endpoint: rxe-vm, and is not run by hand\n", stderr);
  return 2;
}
