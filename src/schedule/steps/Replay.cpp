#include "schedule/steps/Replay.h"

#include "schedule/ir/Scanner.h"
#include "schedule/ir/Verifier.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// Reads the operands that `printOperand` writes, with the commas between them.
class Operands {
public:
  Operands(Plan &P, Scanner &In) : P(P), In(In) {}

  Variable loop() { return next().symbol(); }
  Variable loopOrRoot() { return next().take("root") ? nullptr : In.symbol(); }
  Polynomial polynomial() { return next().polynomial(); }
  unsigned number() { return next().integer({0, MaxNumber}); }
  int64_t size() { return next().integer({INT32_MIN, INT32_MAX}); }
  AccessNumber access() { return {number(), number()}; }
  SmallVector<Variable> loops();
  SmallVector<unsigned> numbers();
  LoopKind kind();
  const Array *array();

  /// Whether the line ends here, and has had no error.
  bool end() {
    In.expect(")");
    return !errorToBool(In.finish());
  }

private:
  static constexpr int MaxNumber = UINT16_MAX;

  Scanner &next() {
    In.expect(std::exchange(Before, ","));
    return In;
  }

  Plan &P;
  Scanner &In;
  StringRef Before = "(";
};

} // namespace

SmallVector<Variable> Operands::loops() {
  SmallVector<Variable> All;
  next().list("[", "]", [&] { All.push_back(In.symbol()); });
  return All;
}

SmallVector<unsigned> Operands::numbers() {
  SmallVector<unsigned> All;
  next().list("[", "]", [&] { All.push_back(In.integer({0, MaxNumber})); });
  return All;
}

LoopKind Operands::kind() {
  StringRef Name = next().word();
  const auto *Found = find(LoopKindNames, Name);
  if (Found != std::end(LoopKindNames))
    return LoopKind(Found - LoopKindNames);
  In.fail("there is no kind of loop '" + Name + "'");
  return LoopKind::Serial;
}

const Array *Operands::array() {
  StringRef Name = next().word();
  SmallVector<const Array *> All(P.kernel().Arguments);
  walk(P.root(), [&](const Node &N, PathRef) {
    if (const auto *Declared = dyn_cast<Alloc>(&N))
      All.push_back(Declared->Of);
  });
  const auto *Found = find_if(All, [&](auto *Of) { return Of->Name == Name; });
  return Found != All.end() ? *Found
                            : In.fail("there is no array '" + Name + "'");
}

/// Returns false if there is no step \p Name.
static bool takeStep(Plan &P, StringRef Name, Operands Read) {
  // The operands come in braces, which have them read from left to right.
  auto Take = [&](auto Step, const auto &Tuple) {
    if (Read.end())
      std::apply([&](const auto &...Each) { Step(P, Each...); }, Tuple);
    return true;
  };
  using std::tuple;
  if (Name == "reindex")
    return Take(reindex, tuple{Read.loop(), Read.polynomial()});
  if (Name == "stripMine")
    return Take(stripMine, tuple{Read.loop(), Read.size(), Read.polynomial()});
  if (Name == "splitRange")
    return Take(splitRange, tuple{Read.loop(),
                                  Range{Read.polynomial(), Read.polynomial()}});
  if (Name == "embed")
    return Take([](Plan &P, Variable Parent, unsigned Child,
                   const Polynomial &Index,
                   Variable Like) { embed(P, Parent, Child, Index, *Like); },
                tuple{Read.loopOrRoot(), Read.number(), Read.polynomial(),
                      Read.loop()});
  if (Name == "permute" || Name == "fuse")
    return Take(Name == "fuse" ? fuse : permute, tuple{Read.loops()});
  if (Name == "distribute")
    return Take(distribute, tuple{Read.loop(), Read.numbers(), Read.number()});
  if (Name == "setKind")
    return Take(setKind,
                tuple{Read.loop(), Read.kind(), Read.number(), Read.number()});
  if (Name == "bind")
    return Take(bind, tuple{Read.loop(), Read.number(), Read.number()});
  if (Name == "swapArms")
    return Take(swapArms, tuple{Read.loop(), Read.number()});
  if (Name == "skipIdle")
    return Take(skipIdle, tuple{Read.loop()});
  if (Name == "parallelize")
    return Take(parallelize,
                tuple{Read.loop(), Read.number(), Read.polynomial()});
  if (Name == "expand" || Name == "privatize")
    return Take(
        [&](Plan &P, Variable Loop, const Array *Of) {
          (Name == "expand" ? expand : privatize)(P, Loop, *Of);
        },
        tuple{Read.loop(), Read.array()});
  if (Name == "pack")
    return Take(pack, tuple{Read.loop(), Read.access(), Read.loops()});
  for (auto [Text, Step] : {std::pair(StringRef("hold"), &hold),
                            std::pair(StringRef("mirror"), &mirror),
                            std::pair(StringRef("stage"), &stage)})
    if (Name == Text)
      return Take(Step, tuple{Read.loop(), Read.access()});
  return false;
}

Error replay(Plan &P, StringRef Step) {
  Scanner In(P.kernel(), Step);
  if (StringRef Name = In.word(); !takeStep(P, Name, Operands(P, In)))
    In.fail("there is no step '" + Name + "'");
  Error Problem = !In  ? In.finish()
                  : !P ? createStringError(P.refusal())
                       : verify(P.kernel(), P.root());
  if (Problem)
    return createStringError(Step + ": " + toString(std::move(Problem)));
  return Problem;
}

} // namespace nestfold::schedule
