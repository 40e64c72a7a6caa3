#ifndef NESTFOLD_CHECK_PROGRAM_H
#define NESTFOLD_CHECK_PROGRAM_H

#include "check/Input.h"
#include "check/Poison.h"

#include "llvm/IR/InstrTypes.h"
#include "llvm/Support/Error.h"

#include <deque>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

/// One version of a function as machine code that does its arithmetic itself
/// and asks the `Interpreter` for everything else.
namespace nestfold::check {

/// A branch's condition, taken apart so that the search can see which
/// comparison stands in its way.
struct Condition {
  enum { Comparison, All, Any } Kind = Comparison;
  llvm::CmpInst::Predicate Predicate = llvm::CmpInst::ICMP_NE;
  /// The running code stores these just before it branches.
  int64_t Left = 0, Right = 0;
  std::vector<const Condition *> Parts;
};

/// What a stub does in place of an external function.
enum class Stub : uint8_t { Record, Allocate, AllocateZeroed, Free };

/// An instruction or a parameter that calls on the interpreter.
struct Site {
  /// In the module as it was before instrumentation.
  const llvm::Value *Source;
  unsigned Number;
  /// The size of the value that is passed, and the scalars in it.
  unsigned Size = 0;
  std::vector<std::pair<unsigned, Demand>> Scalars = {};
  /// The bytes that one bit of the value's poison mask stands for.
  unsigned LaneSize = 1;
  uint64_t Alignment = 1;
  /// What a store says about each of its bytes: `InReal` and `SizeBits`.
  uint8_t Marks = 0;
  /// The bytes that its pointer is promised to reach.
  uint64_t Dereferenceable = 0;
  bool IsOrdered = false;
  /// What goes wrong, for a site that only checks: "divides by zero".
  llvm::StringRef Trouble = "";
  /// The processor itself would stop at it.
  bool IsFatal = false;

  Stub Action = Stub::Record;
  Place Callee = 0;
  llvm::MemoryEffects Effects = llvm::MemoryEffects::unknown();

  const Condition *Test = nullptr;
  /// The numbers of a branch's own block and of its two successors.
  unsigned Block = 0, Successors[2] = {};
};

/// A global that either version uses. Its index is its object's number.
struct Global {
  std::string Name;
  Object Initial;
};
std::vector<Global> globalsOf(const llvm::Module &Before,
                              const llvm::Module &After);

struct Program {
  /// \p Root must be isolated. Its module is left as it is.
  static llvm::Expected<std::unique_ptr<Program>>
  compile(llvm::Function &Root, llvm::ArrayRef<Global> Globals, Reading Rules);
  Program(llvm::Function &Root, Reading Rules);
  ~Program();

  llvm::Function &Root;
  Reading Rules;
  Roles Uses;
  void (*Entry)() = nullptr;
  /// The contents of each global that is a constant.
  std::vector<const uint8_t *> Constants;
  std::deque<Site> Sites;
  std::deque<Condition> Conditions;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> BlockNumbers;
  /// Values pass between the code and the interpreter through here.
  std::vector<uint8_t> Exchange;
  std::unique_ptr<llvm::orc::LLJIT> Jit;
};

/// What the instrumented code calls. A mask says which lanes are poison.
namespace hooks {
using Word = uint64_t;
void enterBlock(Word Number, Word Instructions);
Word branch(const Site *At, Word Taken, Word Mask);
void require(const Site *At, Word Mask);
void refuse(const Site *At);
Word load(const Site *At, Word Address, Word AddressMask);
void store(const Site *At, Word Address, Word AddressMask, Word Mask);
void copy(const Site *At, Word To, Word From, Word Size);
void fill(const Site *At, Word To, Word Byte, Word Size);
void promise(const Site *At, Word Address, Word Size);
Word allocateOnStack(const Site *At, Word Size);
void enterFunction();
void leaveFunction();
void declareScope(const Site *At);
void parameter(const Site *At);
void argument(const Site *At);
void call(const Site *At, Word Target);
void result(const Site *At);
} // namespace hooks

} // namespace nestfold::check

#endif
