#ifndef NESTFOLD_CHECK_INTERPRETER_INTERPRETER_H
#define NESTFOLD_CHECK_INTERPRETER_INTERPRETER_H

#include "check/Run.h"

#include "llvm/Support/Endian.h"

#include <csetjmp>

/// Interprets the accesses, calls and branches of a `Program`, whose compiled
/// code does the arithmetic.
namespace nestfold::check {

constexpr size_t ObjectBudget = 1 << Location::NumberBits;

/// Only `execute` and the hooks use it. A run ends by longjmp, so nothing that
/// needs a destructor may be alive across a call that can stop.
struct Interpreter {
  Interpreter(Program &P, const Input &In, RunOptions Options, Run &Out)
      : P(P), In(In), Options(Options), Out(Out), Live(Out.Final),
        Visits(P.Sites.size()) {}

  [[noreturn]] void stop(Ending End, const Site *At,
                         llvm::StringRef Trouble = "",
                         std::optional<uint64_t> Address = std::nullopt) {
    Out.End = End;
    Out.At = At;
    Out.Trouble = Trouble;
    Out.Address = Address;
    std::longjmp(Escape, 1);
  }
  void spend(uint64_t Steps) {
    if ((Out.Steps += Steps) > Options.StepLimit)
      stop(Ending::OutOfSteps, nullptr);
  }
  /// A steered run does what no real one would, and is forgiven.
  void undefined(const Site *At, llvm::StringRef Trouble) {
    if (!Options.Steering)
      stop(Ending::Undefined, At, Trouble);
  }

  uint64_t exchanged(unsigned Offset = 0) const {
    return llvm::support::endian::read64le(&P.Exchange[Offset]);
  }

  /// A stretch of an object. It is valid until the next access.
  struct Span {
    Object *Whole;
    uint8_t *Bytes, *Marks;
  };
  Span reach(Object &O, int64_t Offset, int64_t Size);
  Span access(const Site *At, uint64_t Address, uint64_t Size, bool Writes);

  Location objectOf(Place Owner, Origin From, bool IsExclusive);
  uint64_t pointerAt(Place Where, Origin From, const Demand &Wanted);
  void makeUp(const Site &At, const Demand &Wanted, Origin From, uint8_t *Into);
  void discover(const Site &At, const Demand &Wanted, Location Cell);
  void deliver(const Site &At, Origin From);

  uint64_t allocate(Region Where, uint64_t Size);
  uint64_t digestOf(Object &O);
  void disturb(Object &O);
  void record(const Site &At, uint64_t Target);
  void release(const Site &At);
  void noteObstacles(const Condition &Test, bool Wanted);

  Program &P;
  const Input &In;
  RunOptions Options;
  Run &Out;
  Memory &Live;
  std::vector<uint8_t> Visits;
  int64_t BytesHeld = 0;
  /// The size of the stack when each active function was entered.
  std::vector<size_t> Frames;
  llvm::SmallVector<uint64_t, 4> Arguments;
  std::jmp_buf Escape;
};

/// The interpreter of the run in progress, for the hooks.
extern Interpreter *Current;

} // namespace nestfold::check

#endif
