#ifndef NESTFOLD_CHECK_JUDGE_H
#define NESTFOLD_CHECK_JUDGE_H

#include "check/Run.h"

#include "llvm/IR/Metadata.h"

/// Says whether a run was defined, whether two runs agree, and how they differ.
namespace nestfold::check {

/// Watches one run for accesses that overlap although their metadata says that
/// they never do: by type, by `noalias` scope, or by being invariant.
class AliasAudit {
public:
  explicit AliasAudit(Reading Rules) : Rules(Rules) {}

  bool allows(const Site &At, uint64_t Address, uint64_t Size, bool Writes);
  void declareScope(const Site &At);

private:
  struct Access {
    llvm::AAMDNodes Tags;
    bool IsInvariant, Writes;
    /// Which bytes of its word.
    uint8_t Bytes;
    uint64_t Time;
  };
  bool conflicts(const Access &Earlier, const Access &Later);

  /// A lenient audit leaves out types, and scopes that are never declared.
  Reading Rules;
  uint64_t Clock = 0;
  llvm::DenseMap<uint64_t, llvm::SmallVector<Access, 1>> Words;
  /// A scope's promise starts afresh each time it is declared.
  llvm::DenseMap<const llvm::Metadata *, uint64_t> Declared;
};

struct Difference {
  std::string What;
  /// It may come from nothing but rounding in another order.
  bool IsOfValue = false;
};

/// Puts runs into words.
class Narrator {
public:
  Narrator(const llvm::Function &Root, llvm::ArrayRef<Global> Globals)
      : Root(Root), Globals(Globals) {}

  /// "reads out of bounds at a+12 (sum.c:7)"
  std::string ending(const Run &Stopped) const;
  /// "a = buffer, n = 3"
  std::string input(const Run &Discovery) const;
  /// "the call note(a+4, 3)"
  std::string event(const Run &Of, size_t Index) const;
  std::string address(const Memory &M, uint64_t Address) const;

private:
  std::string origin(const Memory &M, Origin From) const;

  const llvm::Function &Root;
  llvm::ArrayRef<Global> Globals;
};

/// \p Old must be complete. With \p MayRound, reals need only be close.
std::optional<Difference> compare(const Run &Old, const Run &New, bool MayRound,
                                  const Narrator &Words);

} // namespace nestfold::check

#endif
