#include "check/Sandbox.h"

#include "check/Hosts.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace nestfold::check {

// The search keeps to far smaller budgets of its own. These catch the rest,
// such as a function on which the code generator founders.
constexpr double SecondsPerEffort = 55, LeastSeconds = 5;
constexpr rlim_t MemoryLimit = rlim_t(4) << 30;

/// The child's last words: the finding as one byte, and then the detail.
[[noreturn]] static void answer(int Pipe, const Verdict &Found) {
  raw_fd_ostream(Pipe, /*shouldClose=*/true)
      << char(Found.Kind) << Found.Detail;
  _exit(0);
}

static void restrict(int Resource, rlim_t Limit) {
  // The second of grace makes the signal SIGXCPU, not SIGKILL.
  rlimit Limits{Limit, Limit + (Resource == RLIMIT_CPU)};
  setrlimit(Resource, &Limits);
}

[[noreturn]] static void beChild(int Pipe, StringRef Name, const Step &Change,
                                 uint64_t Seed, Effort Given) {
  restrict(RLIMIT_CPU, LeastSeconds + SecondsPerEffort * Given.Whole);
  restrict(RLIMIT_DATA, MemoryLimit);
  restrict(RLIMIT_CORE, 0);
  auto GiveUp = [](void *Pipe, const char *Cause, bool) {
    answer(*static_cast<int *>(Pipe),
           {Verdict::Unchecked,
            "LLVM gave up on it: " + StringRef(Cause).split('\n').first.str()});
  };
  install_fatal_error_handler(GiveUp, &Pipe);
  install_bad_alloc_error_handler(GiveUp, &Pipe);
  install_out_of_memory_new_handler();

  Function *After = Change.After->IR->getFunction(Name);
  if (!After || After->isDeclaration())
    answer(Pipe, {Verdict::Unchecked, "the new module does not define it"});
  imitateHost(Change);
  answer(Pipe,
         search(*Change.Before->IR->getFunction(Name), *After, Seed, Given));
}

static std::string causeOfDeath(int Status) {
  if (!WIFSIGNALED(Status))
    return "its process ended without a verdict";
  if (WTERMSIG(Status) == SIGXCPU)
    return "its process ran out of time";
  return std::string("its process was ended by a signal: ") +
         strsignal(WTERMSIG(Status));
}

Verdict searchInSandbox(StringRef Function, const Step &Change, uint64_t Seed,
                        Effort Given) {
  int Ends[2];
  pid_t Child = pipe(Ends) ? -1 : fork();
  if (Child < 0)
    return {Verdict::Unchecked, "cannot start a process: " + sys::StrError()};
  if (Child == 0)
    beChild(Ends[1], Function, Change, Seed, Given);

  close(Ends[1]);
  SmallString<256> Answer;
  consumeError(sys::fs::readNativeFileToEOF(Ends[0], Answer));
  close(Ends[0]);
  int Status = 0;
  sys::RetryAfterSignal(-1, waitpid, Child, &Status, 0);
  if (Status || Answer.empty())
    return {Verdict::Unchecked, causeOfDeath(Status)};
  return {Verdict::Finding(Answer.front()), Answer.substr(1).str()};
}

} // namespace nestfold::check
