// The report for a terminal: each nest's source, with findings under its loops.

#include "compat/Containers.h"
#include "explain/Report.h"
#include "explain/Units.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace nestfold::explain {

/// A longer nest shows only this many lines from each loop that has a finding.
constexpr unsigned LongNest = 14, LinesPerLoop = 3;

static raw_ostream::Colors colorOf(Outcome Result) {
  return Result == Outcome::Rewritten  ? raw_ostream::GREEN
         : Result == Outcome::Liftable ? raw_ostream::YELLOW
                                       : raw_ostream::SAVEDCOLOR;
}

static void printFinding(const Finding &F, const Nest &N, raw_ostream &OS) {
  OS.indent(8);
  WithColor(OS, F.Applied ? raw_ostream::GREEN : raw_ostream::CYAN)
      << (F.Applied ? "+ " : "- ") << F.Message;
  if (std::string Where = onlyIn(F, N); !Where.empty())
    OS << " (in " << Where << ')';
  OS << '\n';
  if (!F.Guard.empty())
    OS.indent(10) << "guard: " << F.Guard << '\n';
  if (std::string Payoff = payoffOf(F); !Payoff.empty())
    OS.indent(10) << "estimate: " << Payoff << '\n';
  if (!F.Remedy.empty())
    WithColor(OS.indent(10), raw_ostream::YELLOW)
        << "remedy: " << F.Remedy << '\n';
}

static void printNest(const Nest &N, const SourceFile &File, StringRef Weight,
                      raw_ostream &OS) {
  WithColor(OS, raw_ostream::SAVEDCOLOR, /*Bold=*/true)
      << printable(shownPath(File.Path)) << ':' << N.FirstLine << ": ";
  OS << "in " << N.Function << ": ";
  WithColor(OS, colorOf(N.outcome()), /*Bold=*/true) << labelOf(N.outcome());
  if (!Weight.empty())
    OS << " (" << Weight << ')';
  OS << '\n';

  ArrayRef<Finding> Pending = N.Findings;
  unsigned ShowUntil = N.FirstLine + LinesPerLoop;
  if (N.LastLine - N.FirstLine < LongNest)
    ShowUntil = N.LastLine + 1;
  for (unsigned Line = N.FirstLine; Line <= N.LastLine; ++Line) {
    if (!Pending.empty() && Pending.front().Line == Line)
      ShowUntil = std::max(ShowUntil, Line + LinesPerLoop);
    if (Line < ShowUntil && File.has(Line))
      OS << StringRef(formatv("{0,5} | {1}", Line, File.line(Line)).str())
                .rtrim()
         << '\n';
    else if (Line == ShowUntil)
      OS << "  ... |\n";
    while (!Pending.empty() && Pending.front().Line == Line)
      printFinding(takeFirst(Pending), N, OS);
  }
  OS << '\n';
}

static void printHottest(const Report &R, raw_ostream &OS) {
  std::vector<const Nest *> Hottest = R.hottest();
  if (Hottest.empty())
    return;
  WithColor(OS, raw_ostream::SAVEDCOLOR, /*Bold=*/true)
      << R.titleOfHottest() << ":\n";
  for (const Nest *N : Hottest) {
    OS << formatv("{0,3}. ", N->Rank);
    if (R.Basis != Measure::Estimate)
      OS << formatv("{0,5:P1}  ", N->Share);
    OS << N->Function << " at " << printable(shownPath(N->Path)) << ':'
       << N->FirstLine << '\n';
    if (const Finding *F = N->headline())
      WithColor(OS.indent(8), colorOf(N->outcome()))
          << (F->Applied ? "+ " : "- ") << F->Message << '\n';
  }
  OS << '\n';
}

void writeText(const Report &R, raw_ostream &OS) {
  printHottest(R, OS);
  for (auto [N, File] : R.Order)
    printNest(*N, *File, R.weightOf(*N), OS);
  for (const Compiled &Unit : R.Units)
    if (Unit.Failed)
      WithColor::error(OS, printable(shownPath(Unit.Source)))
          << "did not compile:\n"
          << Unit.Message << "\n\n";
  for (const auto &[Subject, Note] : R.notes())
    WithColor::note(OS, Subject) << Note << '\n';
  OS << R.summary() << '\n';
}

} // namespace nestfold::explain
