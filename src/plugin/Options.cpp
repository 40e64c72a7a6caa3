#include "plugin/Options.h"

#include "llvm/Support/StringSaver.h"

#include <mutex>

using namespace llvm;

namespace nestfold::options {

static cl::OptionCategory Category("nestfold options");

cl::opt<bool> Force("nestfold-force", cl::cat(Category),
                    cl::desc("Apply every legal rewrite, whatever it gains"));
cl::opt<bool>
    Verify("nestfold-verify", cl::cat(Category),
           cl::desc("Check the IR and the analyses after each rewrite"));
cl::opt<bool> SplitBackedge("nestfold-split-backedge-in-load-pre",
                            cl::cat(Category), cl::init(true),
                            cl::desc("Let nestfold-load-pre split a backedge"));
cl::opt<unsigned> Growth("nestfold-growth", cl::cat(Category),
                         cl::value_desc("kilobytes"),
                         cl::desc("The code that restructured nests may add to "
                                  "a function, beyond its own size"));
cl::opt<bool> Dispatch(
    "nestfold-dispatch", cl::cat(Category), cl::init(true),
    cl::desc("In a portable build for x86-64, add code for AVX2 and AVX-512"));
cl::opt<bool>
    Threads("nestfold-threads", cl::cat(Category),
            cl::desc("Run large nests on the threads of the OpenMP runtime"));
cl::opt<bool>
    CountGuards("nestfold-count-guards", cl::cat(Category),
                cl::desc("Make the program print how often each guard passed"));
cl::opt<bool> PrintSteps(
    "nestfold-print-steps", cl::cat(Category),
    cl::desc("Print the tree of each restructured nest after each step"));
cl::opt<bool>
    PrintSearch("nestfold-print-search", cl::cat(Category),
                cl::desc("Print the estimates of every plan that is weighed"));
cl::list<std::string> PrintEstimates(
    "nestfold-print-estimates", cl::cat(Category), cl::Hidden,
    cl::CommaSeparated, cl::value_desc("4x16,..."),
    cl::desc(
        "Print the estimated cycles for these arguments of each function"));
cl::opt<bool> Trace("nestfold-trace", cl::cat(Category), cl::Hidden,
                    cl::desc("Call __nestfold_trace on each rewritten path"));
cl::opt<std::string>
    Snapshots("nestfold-snapshots", cl::cat(Category), cl::Hidden,
              cl::value_desc("directory"),
              cl::desc("Save each rewritten function, before and after"));
cl::opt<bool> EnableFortran("nestfold-enable-fortran", cl::cat(Category),
                            cl::init(true),
                            cl::desc("Simplify Fortran's array statements"));
cl::opt<bool> EnableReroll("nestfold-enable-reroll", cl::cat(Category),
                           cl::init(true), cl::desc("Reroll unrolled loops"));
cl::opt<bool> EnableSchedule("nestfold-enable-schedule", cl::cat(Category),
                             cl::init(true), cl::desc("Restructure nests"));
cl::opt<bool> EnableUnswitch("nestfold-enable-unswitch", cl::cat(Category),
                             cl::init(true),
                             cl::desc("Unswitch loops for the vectoriser"));
cl::opt<bool> EnableFlatten("nestfold-enable-flatten", cl::cat(Category),
                            cl::init(true), cl::desc("Flatten nests"));
cl::opt<bool> EnableLoadPre("nestfold-enable-load-pre", cl::cat(Category),
                            cl::init(true),
                            cl::desc("Keep loaded values in registers"));
cl::opt<bool> BeforeThinLTO(
    "nestfold-before-thinlto", cl::cat(Category), cl::init(true),
    cl::desc("Also restructure loops in the compile step of ThinLTO"));
cl::opt<std::string>
    Record("nestfold-record", cl::cat(Category), cl::Hidden,
           cl::value_desc("file"),
           cl::desc("Append each nest and each remark to this file"));
// Nothing reads it. ThinLTO's cache hashes the options, but not the plugin.
static cl::opt<std::string>
    Stamp("nestfold-stamp", cl::cat(Category), cl::Hidden,
          cl::desc("Tell caches which build of the plugin this is"));

/// A fatal error of LLVM would look like a crash of the compiler.
[[noreturn]] static void reject(const Twine &Problem) {
  errs() << "nestfold: error: " << Problem << '\n';
  std::_Exit(EXIT_FAILURE);
}

static void setOptions(StringRef Text) {
  BumpPtrAllocator Memory;
  StringSaver Saver(Memory);
  SmallVector<const char *> Words;
  cl::TokenizeGNUCommandLine(Text, Saver, Words);
  for (StringRef Word : Words) {
    auto [Name, Value] = Word.ltrim('-').split('=');
    cl::Option *Found = cl::getRegisteredOptions().lookup(Name);
    if (!Found || !Name.starts_with("nestfold-"))
      reject("unknown option '" + Word + "'");
    if ((Value.empty() && Found->getValueExpectedFlag() == cl::ValueRequired) ||
        Found->addOccurrence(0, Name, Value))
      reject("wrong value in the option '" + Word + "'");
  }
}

void readEnvironment() {
  static std::once_flag Done;
  if (const char *Text = std::getenv("NESTFOLD_OPTIONS"))
    std::call_once(Done, setOptions, Text);
}

} // namespace nestfold::options
