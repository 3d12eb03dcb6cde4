// Programs that become another user.

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/lab_folder.hpp"

namespace weft::preload {

Answer change_user(const Call& call) {
  constexpr std::array of_user{SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setfsuid};
  constexpr std::array needs_other_user{SYS_setgroups, SYS_setgid, SYS_setuid, SYS_chown, SYS_fchown};
  const auto is_among = [&call](const auto& numbers) {
    return std::find(numbers.begin(), numbers.end(), call.number) != numbers.end();
  };
  if (!facts().has_one_user) {
    if (is_among(of_user) && kernel(SYS_geteuid) == 0) keep_lab_folder();
    return std::nullopt;
  }
  // Programs such as tcpdump give up if they cannot. Where there is no other user, nothing changes.
  if (!is_among(needs_other_user)) return std::nullopt;
  const long result = weft_call(call);
  return result == (call.number == SYS_setgroups ? -EPERM : -EINVAL) ? 0 : result;
}

}  // namespace weft::preload
