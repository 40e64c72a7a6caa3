#include "check/Check.h"

#include "Command.h"
#include "check/Sandbox.h"
#include "check/Versions.h"
#include "compat/Containers.h"
#include "report/Describe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace nestfold::check {

static constexpr StringLiteral Usage =
    R"(usage: nestfold check [OPTIONS] FILE [-- FLAGS]
       nestfold check [OPTIONS] BEFORE.ll AFTER.ll

Runs each function that nestfold rewrites in FILE, or that is not the same in
the two modules, before and after and on the same inputs. This is testing, not
proof. FILE is C, C++, Fortran, Rust, .ll or .bc; FLAGS go to its compiler.

  --function NAME  check only this function
  --seed N         choose other inputs (default 1)
  --effort N       work N times as long on each function (default 1)
  --force          apply every legal rewrite, whatever it gains
  --strict         pass only if there is rewritten code, and all of it has run

The exit status is 0, 1 for a difference, 2 for a wrong command or file, and 3
if functions were rewritten and none of them could be checked.
)";

constexpr double MostEffort = 10000;
constexpr int Different = 1, NotChecked = 3;

namespace {
struct Request {
  std::vector<std::string> Files, Flags;
  std::string Function;
  uint64_t Seed = 1;
  double Effort = 1;
  bool Force = false, Strict = false, WantsHelp = false;
};
} // namespace

static Error setOption(Request &Asked, StringRef Name, StringRef Value) {
  auto Expects = [&](const Twine &What) {
    return createStringError(Name + " takes " + What + ", not '" + Value + "'");
  };
  if (Name == "--seed" && Value.getAsInteger(10, Asked.Seed))
    return Expects("a whole number");
  if (Name == "--effort" && (!to_float(Value, Asked.Effort) ||
                             !(Asked.Effort > 0 && Asked.Effort <= MostEffort)))
    return Expects("a number above 0 and up to " + Twine(int(MostEffort)));
  if (Name == "--function" && (Asked.Function = Value).empty())
    return Expects("a name");
  return Error::success();
}

static Expected<Request> parse(ArrayRef<const char *> Args) {
  Request Asked;
  while (!Args.empty()) {
    StringRef Word = takeFirst(Args);
    auto [Name, Value] = Word.split('=');
    if (Word == "--") {
      append_range(Asked.Flags, std::exchange(Args, {}));
    } else if (!Word.starts_with('-')) {
      Asked.Files.push_back(Word.str());
    } else if (Word == "--help" || Word == "-h") {
      Asked.WantsHelp = true;
      return Asked;
    } else if (Word == "--force") {
      Asked.Force = true;
    } else if (Word == "--strict") {
      Asked.Strict = true;
    } else if (is_contained({"--seed", "--effort", "--function"}, Name)) {
      if (Name == Word && !Args.empty())
        Value = takeFirst(Args);
      if (Error Wrong = setOption(Asked, Name, Value))
        return std::move(Wrong);
    } else {
      return createStringError("unknown option '" + Word +
                               "'; flags for the compiler go after '--'");
    }
  }
  if (Asked.Files.empty() || Asked.Files.size() > 2)
    return createStringError("check takes one file, or two versions of a "
                             "module; see nestfold check --help");
  if (Asked.Files.size() == 2 && (Asked.Force || !Asked.Flags.empty()))
    return createStringError("two modules are compared as they are, so --force "
                             "and compiler flags do not apply");
  return Asked;
}

static std::string quotedForShell(StringRef Word) {
  if (!Word.empty() && all_of(Word, [](char Letter) {
        return isAlnum(Letter) || StringRef("+,-./:=@_").contains(Letter);
      }))
    return Word.str();
  return "'" + join(split(Word, '\''), "'\\''") + "'";
}

static std::string commandToRepeat(const Request &Asked, StringRef Function) {
  CommandLine Words{"nestfold",         "check",      "--seed",
                    utostr(Asked.Seed), "--function", Function.str()};
  if (Asked.Effort != 1)
    append_values(Words, "--effort",
                  formatv("{0}", format("%g", Asked.Effort)));
  if (Asked.Force)
    Words.push_back("--force");
  append_range(Words, Asked.Files);
  if (!Asked.Flags.empty())
    Words.push_back("--");
  append_range(Words, Asked.Flags);
  return join(map_range(Words, quotedForShell), " ");
}

/// A C++ function also answers to its name without parameters, and a Rust
/// function to its name without the crate.
static bool answersTo(StringRef Symbol, StringRef Name) {
  std::string Readable = readableName(Symbol);
  return Symbol == Name || Readable == Name ||
         StringRef(Readable).split('(').first == Name ||
         StringRef(Readable).split("::").second == Name;
}

/// The worst verdict on any of a function's steps.
static Verdict verdictOn(const History &Subject, const Request &Asked) {
  Effort Each{Asked.Effort, Asked.Effort / double(Subject.Steps.size())};
  std::optional<Verdict> Worst;
  for (const Step &Change : Subject.Steps) {
    Verdict Given = searchInSandbox(Subject.Name, Change, Asked.Seed, Each);
    if (!Change.Host.empty())
      Given.Detail = "for " + Change.Host + ": " + Given.Detail;
    if (!Change.Pass.empty())
      Given.Detail = Change.Pass + ": " + Given.Detail;
    if (Worst && std::max(Worst->Kind, Given.Kind) < Verdict::Unchecked)
      Worst = {std::max(Worst->Kind, Given.Kind),
               Worst->Detail + "; " + Given.Detail};
    else if (!Worst || Given.Kind > Worst->Kind)
      Worst = Given;
    if (Worst->Kind == Verdict::Differs)
      break;
  }
  return *Worst;
}

static int report(ArrayRef<History> Subjects, const Request &Asked) {
  static constexpr StringLiteral Names[] = {"agrees", "agrees", "unchecked",
                                            "differs"};
  size_t Counts[std::size(Names)] = {};
  for (const History &Subject : Subjects) {
    Verdict Given = verdictOn(Subject, Asked);
    outs() << readableName(Subject.Name) << ": " << Names[Given.Kind] << ": "
           << join(split(Given.Detail, '\n'), "\n  ") << '\n';
    if (Given.Kind == Verdict::Differs)
      outs() << "  repeat: " << commandToRepeat(Asked, Subject.Name) << '\n';
    outs().flush();
    ++Counts[Given.Kind];
  }
  if (Counts[Verdict::Differs])
    return Different;
  bool NoneAgrees = Counts[Verdict::Unchecked] == Subjects.size();
  bool Passes = Asked.Strict
                    ? !NoneAgrees && Counts[Verdict::Agrees] == Subjects.size()
                    : !NoneAgrees || Subjects.empty();
  if (Passes)
    return 0;
  errs() << "nestfold: "
         << (NoneAgrees ? "no function was" : "some rewritten code was not")
         << " checked\n";
  return NotChecked;
}

} // namespace nestfold::check

int nestfold::runCheck(ArrayRef<const char *> Args) {
  using namespace check;
  Expected<Request> Asked = parse(Args);
  if (!Asked)
    return fail(Asked.takeError());
  if (Asked->WantsHelp) {
    outs() << Usage;
    return 0;
  }

  bool Compiles = Asked->Files.size() == 1;
  Expected<std::vector<History>> Subjects =
      Compiles ? rewrittenFunctions(Asked->Files[0], Asked->Flags, Asked->Force)
               : changedFunctions(Asked->Files[0], Asked->Files[1]);
  if (!Subjects)
    return fail(Subjects.takeError());
  if (!Asked->Function.empty()) {
    erase_if(*Subjects, [&](const History &Subject) {
      return !answersTo(Subject.Name, Asked->Function);
    });
    if (Subjects->empty())
      return fail("no changed function is named '" + Asked->Function + "'");
  }
  if (Subjects->empty())
    outs() << (Compiles ? "nothing to check: nestfold rewrote no function\n"
                        : "nothing to check: no function has changed\n");

  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  return report(*Subjects, *Asked);
}
