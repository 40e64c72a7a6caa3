#include "Command.h"
#include "check/Check.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace nestfold;

int nestfold::fail(const Twine &Message) {
  WithColor::error(errs(), "nestfold") << Message << '\n';
  return BadInput;
}

int nestfold::fail(Error Cause) { return fail(toString(std::move(Cause))); }

static constexpr StringLiteral Usage =
    R"(nestfold, a loop optimizer for LLVM

usage:
  nestfold [ccache|distcc] COMPILER ARGS...
      Run clang, clang++ or flang with the plugin, link-time steps included.
  nestfold cargo ARGS...
  nestfold rustc ARGS...
      Run Cargo or rustc with the plugin.
  nestfold explain [OPTIONS] FILE... [-- FLAGS...]
  nestfold explain [OPTIONS] -p BUILD_DIR [FILE...] [-- FLAGS...]
      Say what happens to each loop nest, and why.
  nestfold check [OPTIONS] FILE [-- FLAGS...]
  nestfold check [OPTIONS] BEFORE.ll AFTER.ll
      Run the rewritten functions before and after, and compare.
  nestfold flags [--ccache | --link]
      Print the compiler flags that load the plugin.
  nestfold reasons
      List the reasons for which a loop is left alone.
  nestfold --help | --version

Add --help to explain or check for their options.
)";

int nestfold::printHelp(ArrayRef<const char *>) {
  outs() << Usage;
  return 0;
}

static int printVersion(ArrayRef<const char *>) {
  outs() << "nestfold " NESTFOLD_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
  return 0;
}

namespace {
struct Subcommand {
  StringLiteral Name;
  int (*Run)(ArrayRef<const char *>);
};
} // namespace

static constexpr Subcommand Subcommands[] = {
    {"check", runCheck},     {"explain", runExplain},     {"flags", runFlags},
    {"reasons", runReasons}, {"help", printHelp},         {"--help", printHelp},
    {"-h", printHelp},       {"--version", printVersion},
};

int main(int Count, const char **Values) {
  ArrayRef<const char *> Args(Values + 1, Values + Count);
  if (Args.empty()) {
    errs() << Usage;
    return BadInput;
  }
  for (const Subcommand &Command : Subcommands)
    if (Command.Name == Args.front())
      return Command.Run(Args.drop_front());
  if (Args.front()[0] == '-')
    return fail("unknown option '" + Twine(Args.front()) +
                "'; see nestfold --help");
  return runLauncher(Args);
}
