#ifndef NESTFOLD_TOOL_EXPLAIN_REPORT_H
#define NESTFOLD_TOOL_EXPLAIN_REPORT_H

#include "llvm/Support/raw_ostream.h"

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
  /// The functions in which the loop was compiled, after inlining.
  std::set<std::string> Functions;
};

enum class Outcome { Rewritten, Liftable, Unchanged };

struct Nest {
  std::string Path;
  unsigned FirstLine = 0, LastLine = 0;
  std::string Function;
  std::vector<Finding> Findings;

  Outcome outcome() const;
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

struct Report {
  std::vector<SourceFile> Files;
  /// Their nests have moved to `Files`.
  std::vector<Compiled> Units;

  unsigned count(Outcome Wanted) const;
  /// "3 nests: 1 rewritten, 1 with a remedy, 1 unchanged".
  std::string summary() const;
  /// Each note on units that compiled, once, after the files that it is about.
  std::vector<std::pair<std::string, std::string>> notes() const;
};

/// Merges the units' nests. Unless \p Everything, leaves out what a user cannot
/// act on: nests of system headers that were not rewritten, and refusals with
/// no remedy in a nest that was.
Report assemble(std::vector<Compiled> Units, bool Everything);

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
