#include "check/interpreter/Interpreter.h"

#include <cfenv>

using namespace llvm;

namespace nestfold::check {

constexpr size_t DepthBudget = 200;

Interpreter *Current;

void hooks::require(const Site *At, Word Mask) {
  if (Mask && At->IsFatal)
    Current->stop(Ending::Undefined, At, At->Trouble);
  if (Mask)
    Current->undefined(At, At->Trouble);
}

void hooks::refuse(const Site *At) {
  Current->stop(Ending::Unsupported, At,
                "uses an intrinsic whose effect on memory is not known");
}

void hooks::enterFunction() {
  if (Current->Frames.size() == DepthBudget)
    Current->stop(Ending::OutOfMemory, nullptr);
  Current->Frames.push_back(Current->Live.Regions[Stack].size());
}

void hooks::leaveFunction() {
  Interpreter &M = *Current;
  std::vector<Object> &Objects = M.Live.Regions[Stack];
  for (; Objects.size() > M.Frames.back(); Objects.pop_back())
    M.BytesHeld -= Objects.back().Bytes.size();
  M.Frames.pop_back();
}

void hooks::result(const Site *At) {
  Object &Result = Current->Out.Result;
  Result.growTo({0, int64_t(alignTo(At->Size, 8))});
  std::memcpy(Result.Bytes.data(), Current->P.Exchange.data(), At->Size);
  std::memset(Result.Marks.data(), Known | Written | At->Marks, At->Size);
}

static void enter(Interpreter &M) {
  if (!setjmp(M.Escape))
    M.P.Entry();
}

Run execute(Program &P, const Input &In, Memory Start, RunOptions Options) {
  Run Out;
  Out.Final = std::move(Start);
  Out.Visited.resize(P.BlockNumbers.size());
  for (auto [O, Contents] : zip(Out.Final.Regions[Inputs], P.Constants))
    O.Constant = Contents;
  // The padding in an aggregate must not remember the run before.
  fill(P.Exchange, 0);
  Interpreter M(P, In, Options, Out);
  Current = &M;
  std::feclearexcept(FE_INEXACT);
  enter(M);
  Out.Rounded = std::fetestexcept(FE_INEXACT);
  Current = nullptr;
  return Out;
}

} // namespace nestfold::check
