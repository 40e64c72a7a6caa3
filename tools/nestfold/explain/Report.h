#ifndef NESTFOLD_TOOL_EXPLAIN_REPORT_H
#define NESTFOLD_TOOL_EXPLAIN_REPORT_H

#include "llvm/Support/raw_ostream.h"

#include <map>
#include <set>
#include <string>
#include <vector>

/// What `nestfold explain` has found, whatever the format.
namespace nestfold::explain {

/// What one pass said about one loop.
struct Finding {
  unsigned Line = 0, Column = 0;
  /// Without the prefix: "flatten".
  std::string Pass;
  bool Applied = false;
  std::string Name, Message, Guard, Remedy;
  /// What the cost model expects of a rewrite, or 0 if it does not say.
  double Gain = 0;
  uint64_t CodeBytes = 0;
  /// The functions in which the loop was compiled, after inlining.
  std::set<std::string> Functions;
};

enum class Outcome { Rewritten, Liftable, Unchanged };

struct Nest {
  std::string Path;
  unsigned FirstLine = 0, LastLine = 0;
  std::string Function;
  std::vector<Finding> Findings;
  /// The instructions that it runs in each symbol: for one call by estimate, or
  /// in all if they are `Counted` by a profile.
  std::map<std::string, double> WorkIn;
  bool Counted = false;
  /// Its part of the profile, and the part that was spent in fast versions.
  double Share = 0, FastShare = 0;
  /// 1 for the hottest.
  unsigned Rank = 0;

  Outcome outcome() const;
  double work() const;
  /// The one finding that says most, or null.
  const Finding *headline() const;
};

/// What compiling one unit gave.
struct Compiled {
  std::string Source;
  bool Failed = false;
  /// The compiler's errors, or how our command differed from the build's.
  std::string Message;
  /// In any order, overlapping, and with repeats.
  std::vector<Nest> Nests;
};

struct SourceFile {
  std::string Path;
  /// Valid UTF-8 with no control character but tabs. Empty if unreadable.
  std::vector<std::string> Lines;
  /// In source order, and apart from each other.
  std::vector<Nest> Nests;

  bool has(unsigned Line) const { return Line >= 1 && Line <= Lines.size(); }
  llvm::StringRef line(unsigned Line) const { return Lines[Line - 1]; }
};

/// What the nests are ranked by.
enum class Measure { Estimate, Counts, Time };

struct Report {
  std::vector<SourceFile> Files;
  /// Their nests have moved to `Files`.
  std::vector<Compiled> Units;
  /// The nests of `Files`, as people are shown them.
  std::vector<std::pair<const Nest *, const SourceFile *>> Order;
  Measure Basis = Measure::Estimate;
  std::string ProfileName;
  std::vector<std::string> ProfileNotes;

  /// The few that open the report, or none if it is short and has no profile.
  std::vector<const Nest *> hottest() const;
  /// "The hottest nests, by time in perf.data".
  std::string titleOfHottest() const;
  /// "31.0% of the time", or nothing without a profile.
  std::string weightOf(const Nest &N) const;
  unsigned count(Outcome Wanted) const;
  /// "3 nests: 1 rewritten, 1 with a remedy, 1 unchanged".
  std::string summary() const;
  /// Each note on units that compiled, once, after the files that it is about.
  std::vector<std::pair<std::string, std::string>> notes() const;
};

/// Merges the units' nests.
Report assemble(std::vector<Compiled> Units);

/// Leaves out what a user cannot act on: nests of libraries that are neither
/// rewritten nor hot, and refusals with no remedy in a nest that a rewrite has
/// dealt with.
void keepWhatMatters(Report &R);

/// "4.2 times as fast, for 3.1 KB more code", or nothing.
std::string payoffOf(const Finding &F);

/// "rewritten", "remedy" or "unchanged".
llvm::StringRef nameOf(Outcome Result);
/// The same for people.
llvm::StringRef labelOf(Outcome Result);

/// Where \p F holds, if \p N was compiled in several functions and it does not
/// hold in all of them.
std::string onlyIn(const Finding &F, const Nest &N);

/// \p Bytes as text that cannot steer a terminal.
std::string printable(llvm::StringRef Bytes);

void writeText(const Report &R, llvm::raw_ostream &OS);
void writeJSON(const Report &R, llvm::raw_ostream &OS);
void writeHTML(const Report &R, llvm::raw_ostream &OS);

} // namespace nestfold::explain

#endif
