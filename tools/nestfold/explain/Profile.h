#ifndef NESTFOLD_TOOL_EXPLAIN_PROFILE_H
#define NESTFOLD_TOOL_EXPLAIN_PROFILE_H

#include "Process.h"

/// Reads what `--profile` names.
namespace nestfold::explain {

/// The time that `perf` found at one address.
struct Sample {
  struct Frame {
    std::string Path;
    unsigned Line;
  };
  /// From the innermost inlined call outwards. Empty without a line table.
  std::vector<Frame> Frames;
  std::string Symbol;
  /// Its part of the whole profile.
  double Share = 0;
};

struct Profile {
  /// As the user wrote it. Empty if there is no profile.
  std::string Name;
  /// Of a profile from instrumentation, a copy that a compiler can read.
  std::string Counts;
  std::vector<Sample> Samples;
  /// The program that has the most samples.
  std::string Program;
  /// Why some samples have no place, or only a rough one.
  std::vector<std::string> Notes;
};

llvm::Expected<Profile> readProfile(llvm::StringRef Path,
                                    const ScratchDirectory &Scratch);

} // namespace nestfold::explain

#endif
