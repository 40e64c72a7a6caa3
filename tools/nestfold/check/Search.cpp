#include "check/Search.h"

#include "check/Changes.h"
#include "check/Isolate.h"
#include "check/Judge.h"
#include "check/Steer.h"
#include "compat/IR.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;

namespace nestfold::check {

// Work is counted in steps, about one for each instruction that runs, so that a
// busy machine comes to the same verdict as an idle one.
/// When the search gives up, and when it may stop if all rewritten code has
/// run.
constexpr uint64_t FullBudget = 200'000'000, EnoughWork = 30'000'000;
/// A search that has been through some rewritten code goes on for this long.
constexpr uint64_t EdgeBudget = 1'000'000'000;
constexpr unsigned EnoughInputs = 1500;
/// What the original may take on an ordinary input, and on one that is needed.
constexpr uint64_t ShortRun = 400'000, LongRun = 50'000'000;
/// What each of the large inputs at the end may take.
constexpr uint64_t LargeRun = 8'000'000;
/// What an input may take if a guard admits nothing smaller, and all of those.
constexpr uint64_t LongestRun = 800'000'000, LongestRuns = 5 * LongestRun;
constexpr unsigned SteeringAttempts = 12, Stretches = 6, CorpusSize = 64;

/// Whether the result of \p M may depend on the optimizer's mood.
static bool mayRoundDifferently(const Module &M) {
  for (const Function &F : M)
    for (const Instruction &I : instructions(F))
      if (isa<FPMathOperator>(I) &&
          (I.hasAllowReassoc() || I.hasAllowReciprocal() || I.hasApproxFunc() ||
           I.hasNoSignedZeros()))
        return true;
  return false;
}

static bool allocates(const Program &P) {
  return any_of(P.Sites, [](const Site &At) {
    return At.Action == Stub::Allocate || At.Action == Stub::AllocateZeroed;
  });
}

static bool promisesNoOverlap(const Program &P) {
  return any_of(instructions(P.Root), [](const Instruction &I) {
    return isa<NoAliasScopeDeclInst>(I) ||
           I.hasMetadata(LLVMContext::MD_invariant_load);
  });
}

namespace {

/// An input on which the versions agreed, kept to be varied.
struct Sample {
  Input In;
  std::vector<Choice> Choices;
  /// For each choice that is a pointer, what was touched behind it.
  std::vector<Extent> Extents;
  uint64_t Steps;
};

class Search {
public:
  Search(Program &Old, Program &New, ArrayRef<Global> Globals,
         ArrayRef<BasicBlock *> Rewritten,
         ArrayRef<std::vector<BasicBlock *>> Nests, uint64_t Seed, Effort Given)
      : Old(Old), New(New), Rewritten(Rewritten), Nests(Nests),
        Words(Old.Root, Globals), Random(Seed), Given(Given),
        Covered(New.BlockNumbers.size()), Attempts(Rewritten.size()),
        MayRound(mayRoundDifferently(*Old.Root.getParent())),
        OnlyNewAllocates(allocates(New) && !allocates(Old)),
        NewMakesPromises(promisesNoOverlap(New)) {
    for (const Global &Entry : Globals)
      Start.Regions[Inputs].push_back(Entry.Initial);
  }

  Verdict run();

private:
  uint64_t below(uint64_t Bound) { return Random() % Bound; }
  uint64_t scaled(uint64_t Work) const { return double(Work) * Given.Share; }
  bool isCovered(const BasicBlock *Block) const {
    return Covered[New.BlockNumbers.at(Block)];
  }
  size_t uncovered() const {
    return count_if(Rewritten, [&](BasicBlock *B) { return !isCovered(B); });
  }
  /// Rewritten nests have dead code, such as an edge that their guard rules
  /// out, or the path that sets `errno` for the root of a sum of squares.
  bool ranEveryNest() const {
    return 2 * uncovered() < Rewritten.size() &&
           all_of(
               Nests,
               [&](auto &Nest) {
                 return any_of(Nest,
                               [&](BasicBlock *B) { return isCovered(B); });
               });
  }
  bool isOver() const {
    return Found || Spent > scaled(AgreedInNewCode ? EdgeBudget : FullBudget) ||
           (!uncovered() &&
            (Spent > scaled(EnoughWork) || Agreed > scaled(EnoughInputs)));
  }

  Run runOn(Program &P, const Input &In, Memory Image, RunOptions Options);
  Ending attempt(const Input &In, uint64_t StepLimit);
  void discard(const Run &Stopped, StringRef Who);
  void keep(const Input &In, const Run &Discovery, const Run &After);

  Input fresh(int64_t Size, Input::CountStyle Counts);
  Input randomInput();
  void reseed(Input &In);
  void changeInteger(Input &In, const Sample &From);
  void changePointer(Input &In, const Sample &From);
  Input variantOf(const Sample &Parent);
  Input resized(const Sample &Parent);
  void trySizes();
  void tryPostponed();
  void tryLargeInputs();
  void steerTo(size_t Target, const Input &From, uint64_t StepLimit);
  Verdict conclude() const;

  Program &Old, &New;
  ArrayRef<BasicBlock *> Rewritten;
  ArrayRef<std::vector<BasicBlock *>> Nests;
  Narrator Words;
  std::mt19937_64 Random;
  Effort Given;
  Memory Start;
  BitVector Covered;
  std::vector<unsigned> Attempts;
  std::map<size_t, Course> Courses;
  std::vector<Sample> Corpus;
  /// Inputs that led to a target, and ran for too long.
  std::vector<std::pair<size_t, Input>> Postponed;
  bool MayRound, OnlyNewAllocates, NewMakesPromises;
  /// Larger counts have made the original run for too long.
  int64_t LargestSize = 300;
  uint64_t Spent = 0;
  unsigned Agreed = 0, AgreedInNewCode = 0;
  std::map<std::string, unsigned> Discarded;
  std::optional<std::string> Found, Doubt;
};

} // namespace

Run Search::runOn(Program &P, const Input &In, Memory Image,
                  RunOptions Options) {
  Run Done = execute(P, In, std::move(Image), Options);
  Spent += std::min(Done.Steps, Options.StepLimit) * (Options.Audit ? 2 : 1) +
           1000 + 20 * Done.Final.Regions[Inputs].size();
  return Done;
}

void Search::discard(const Run &Stopped, StringRef Who) {
  if (!Agreed || Stopped.End == Ending::Unsupported)
    ++Discarded[Who.str() + Words.ending(Stopped)];
}

Ending Search::attempt(const Input &In, uint64_t StepLimit) {
  Memory Image = Start;
  Run Discovery = runOn(Old, In, Start, {StepLimit, &Image});
  std::optional<Run> Replay;
  if (Discovery.isComplete() && Discovery.StubsWrote)
    Replay = runOn(Old, In, Image, {4 * StepLimit});
  const Run &Before = Replay ? *Replay : Discovery;
  if (!Before.isComplete()) {
    discard(Before, "the original ");
    return Before.End;
  }

  // Each buffer ends where the original stopped, to the byte.
  Memory Fenced = Image;
  for (auto [O, Touched] :
       zip(Fenced.Regions[Inputs], Before.Final.Regions[Inputs]))
    if (!O.HasFixedSize)
      O.Allowed = Touched.Used;
  // A false promise does no harm here, but it would in a later pass.
  AliasAudit Promises(New.Rules);
  bool AuditsNew = NewMakesPromises && Before.Steps < ShortRun / 20;
  Run After = runOn(New, In, std::move(Fenced),
                    {20 * Before.Steps + 2'000'000, nullptr,
                     AuditsNew ? &Promises : nullptr});
  if (After.End == Ending::Unsupported || After.End == Ending::OutOfMemory) {
    discard(After, "the new version ");
    return After.End;
  }

  std::optional<Difference> Differs = compare(Before, After, MayRound, Words);
  // The audit is slow, so only inputs that would change the verdict get one.
  if (Differs || (After.Visited.test(Covered) && Before.Steps < LongRun)) {
    AliasAudit Audit(Old.Rules);
    Run Audited = runOn(Old, In, Image, {4 * StepLimit, nullptr, &Audit});
    if (!Audited.isComplete()) {
      discard(Audited, "the original ");
      return Audited.End;
    }
  }
  if (!Differs)
    keep(In, Discovery, After);
  else if (MayRound && Differs->IsOfValue && (Before.Rounded || After.Rounded))
    Doubt = Differs->What;
  else
    Found =
        Differs->What + "\ninput: " + Words.input(Discovery) +
        (In.AllocationFails ? "; malloc fails" : "") +
        (Before.End == Ending::Exited ? "; the last call never returns" : "");
  return Before.End;
}

void Search::keep(const Input &In, const Run &Discovery, const Run &After) {
  bool IsNovel = After.Visited.test(Covered);
  bool RanNewCode = any_of(Rewritten, [&](BasicBlock *Block) {
    return After.Visited[New.BlockNumbers.at(Block)];
  });
  Covered |= After.Visited;
  ++Agreed;
  AgreedInNewCode += RanNewCode;
  if (!IsNovel && (!RanNewCode || (Corpus.size() >= CorpusSize && below(4))))
    return;

  Sample Kept{In, Discovery.Choices, {}, Discovery.Steps};
  for (const Choice &Made : Kept.Choices) {
    const Object *Target = Discovery.Final.find(Location::of(Made.Bits));
    Kept.Extents.push_back(Target ? Target->Used : Extent());
    if (isCount(*Made.Wanted))
      Kept.In.Integers[Made.Where] = Made.Bits;
  }
  if (Corpus.size() < CorpusSize)
    Corpus.push_back(std::move(Kept));
  else
    Corpus[below(CorpusSize)] = std::move(Kept);
}

void Search::reseed(Input &In) {
  In.Seed = Random();
  // Sums of small whole numbers come out the same in any order.
  In.Data = MayRound ? Input::DataStyle::Small : Input::DataStyle(below(4));
}

Input Search::fresh(int64_t Size, Input::CountStyle Counts) {
  Input In;
  In.Size = Size;
  In.Counts = Counts;
  In.Constants = Old.Uses.Constants;
  reseed(In);
  return In;
}

Input Search::randomInput() {
  int64_t Most = below(4) ? std::min<int64_t>(LargestSize, 17) : LargestSize;
  auto Counts = Input::CountStyle(below(3));
  return fresh(Counts == Input::CountStyle::Boundaries
                   ? Most
                   : boundaryCount(Random(), Most),
               Counts);
}

static SmallVector<size_t> indicesOf(const Sample &From,
                                     function_ref<bool(const Demand &)> Fits) {
  SmallVector<size_t> Indices;
  for (auto [Index, Made] : enumerate(From.Choices))
    if (Fits(*Made.Wanted))
      Indices.push_back(Index);
  return Indices;
}

void Search::changeInteger(Input &In, const Sample &From) {
  bool TakesData = !below(4);
  SmallVector<size_t> Indices = indicesOf(From, [&](const Demand &D) {
    return isCount(D) || (TakesData && D.Kind == Demand::Data);
  });
  if (Indices.empty())
    return;
  auto Any = [&]() -> const Choice & {
    return From.Choices[Indices[below(Indices.size())]];
  };
  const Choice &Made = Any();
  uint64_t Value = Made.Bits, Other = Any().Bits, Third = Any().Bits;
  unsigned Width =
      std::clamp(Made.Wanted->Type->getScalarSizeInBits(), 8U, 64U);
  uint64_t Extreme = (uint64_t(1) << (Width - 1)) - below(3);
  const uint64_t Values[] = {Value + 1,
                             Value - 1,
                             Value + 8,
                             Value - 8,
                             Value * 2,
                             -Value,
                             Other,
                             Other * Third,
                             uint64_t(boundaryCount(Random(), 9)),
                             uint64_t(boundaryCount(Random(), 40)),
                             uint64_t(boundaryCount(Random(), 300)),
                             below(4) ? below(2) : Extreme};
  In.Integers[Made.Where] = Values[below(std::size(Values))];
}

void Search::changePointer(Input &In, const Sample &From) {
  SmallVector<size_t> Indices = indicesOf(
      From, [](const Demand &D) { return D.Kind == Demand::Pointer; });
  if (Indices.empty())
    return;
  size_t Moved = Indices[below(Indices.size())];
  size_t Fixed = Indices[below(Indices.size())];
  const Choice &Made = From.Choices[Moved], &Other = From.Choices[Fixed];
  int64_t Unit = Made.Wanted->Unit;
  if (Moved == Fixed || Made.Wanted->IsExclusive || Other.Wanted->IsExclusive) {
    In.Pointers[Made.Where] = below(8) ? Aim{Made.Where, Unit} : Aim{0};
    return;
  }
  Extent Own = From.Extents[Moved], Theirs = From.Extents[Fixed];
  int64_t After = Theirs.High - Own.Low;
  const int64_t Offsets[] = {0,
                             Unit,
                             -Unit,
                             Unit * (int64_t(below(33)) - 16),
                             int64_t(below(Theirs.High + 1)),
                             After,
                             After - Unit};
  In.Pointers[Made.Where] = {Other.Where,
                             Offsets[below(std::size(Offsets))] / Unit * Unit};
  // An exclusive object is never anyone's target, so this stays legal.
  In.Pointers.erase(Other.Where);
}

Input Search::variantOf(const Sample &Parent) {
  Input In = Parent.In;
  reseed(In);
  In.LastCall = below(8) ? 0 : 1 + below(6);
  In.AllocationFails = OnlyNewAllocates && !below(8);
  if (below(2))
    In.Pointers.clear();
  do
    below(3) ? changeInteger(In, Parent) : changePointer(In, Parent);
  while (!below(3));
  return In;
}

/// Edge tiles run only for some remainders of the sizes, and the pieces of a
/// triangle only for some sizes. Equal counts stay equal, as guards demand of
/// widths and strides.
Input Search::resized(const Sample &Parent) {
  Input In = Parent.In;
  In.Pointers.clear();
  reseed(In);
  DenseMap<int64_t, int64_t> Becomes;
  for (size_t Index : indicesOf(Parent, isCount)) {
    auto Value = int64_t(Parent.Choices[Index].Bits);
    if (Value < 2 || Value > 4096)
      continue;
    const int64_t Sizes[] = {Value, Value - 8 + int64_t(below(17)),
                             Value + int64_t(below(40)),
                             Value / 2 + int64_t(below(2 * Value))};
    In.Integers[Parent.Choices[Index].Where] =
        Becomes.try_emplace(Value, Sizes[below(std::size(Sizes))])
            .first->second;
  }
  return In;
}

/// Small sizes come first, so that a difference is shown on a small input.
void Search::trySizes() {
  for (int64_t Size : {1, 2, 3, 0, -1, -3, 4, 5, 8, 9, 16, 17, 32, 33, 65}) {
    Input In = fresh(Size, Input::CountStyle::Equal);
    Ending End = attempt(In, ShortRun);
    if (End == Ending::Undefined && !Found) {
      In.Data = Input::DataStyle::Small;
      End = attempt(In, ShortRun);
    }
    // The bounds may be constants.
    if (End == Ending::OutOfSteps && Size == 3 && !AgreedInNewCode) {
      In.Data = Input::DataStyle::Small;
      End = attempt(In, scaled(LongRun));
    }
    if (End == Ending::OutOfSteps && Size > 3)
      LargestSize = Size;
    if (Found || LargestSize == Size)
      return;
  }
}

static double volumeOf(const Input &In) {
  double Volume = 1;
  for (int64_t Count : make_second_range(In.Integers))
    Volume *= std::max(1.0, std::abs(double(Count)));
  return Volume;
}

static double largestOf(const Input &In) {
  double Largest = 0;
  for (int64_t Count : make_second_range(In.Integers))
    Largest = std::max(Largest, std::abs(double(Count)));
  return Largest;
}

void Search::steerTo(size_t Target, const Input &From, uint64_t StepLimit) {
  if (!Courses.contains(Target))
    Courses.emplace(Target, courseTo(*Rewritten[Target], New));
  std::optional<Input> In =
      steer(New, Courses.at(Target), From, Start, Random, Spent);
  if (!In)
    return;
  // Small data keeps the arithmetic from overflowing.
  if (!isCovered(Rewritten[Target]) && Attempts[Target] % 3)
    In->Data = Input::DataStyle::Small;
  if (attempt(*In, StepLimit) == Ending::OutOfSteps &&
      !isCovered(Rewritten[Target]))
    Postponed.emplace_back(Target, std::move(*In));
}

/// A version that tiles for the cache may be guarded on a size of hundreds.
void Search::tryPostponed() {
  uint64_t Deadline = Spent + uint64_t(double(LongestRuns) * Given.Whole);
  // The work follows the product of the counts, unless one bounds several
  // loops.
  double (*Size)(const Input &) = volumeOf;
  while (!Found && Spent < Deadline) {
    erase_if(Postponed, [&](const auto &Entry) {
      return isCovered(Rewritten[Entry.first]);
    });
    if (Postponed.empty())
      return;
    auto Next = min_element(Postponed, [&](const auto &A, const auto &B) {
      return Size(A.second) < Size(B.second);
    });
    Input In = std::move(Next->second);
    Postponed.erase(Next);
    In.Data = Input::DataStyle::Small;
    size_t Missing = uncovered();
    Ending End = attempt(In, uint64_t(double(LongestRun) * Given.Whole));
    if (End == Ending::OutOfSteps && Size == largestOf)
      return;
    if (End == Ending::OutOfSteps)
      Size = largestOf;
    else if (uncovered() == Missing && ranEveryNest())
      return;
  }
}

/// Takes a 16-bit count past its end, and single loops past a cache tile.
void Search::tryLargeInputs() {
  for (int64_t Size : {66'000, 260, 41}) {
    Input In = fresh(Size, Input::CountStyle::Equal);
    In.Data = Input::DataStyle::Small;
    if (Found || attempt(In, scaled(LargeRun)) == Ending::Returned)
      break;
  }
  for (unsigned Round = 0; Round < Stretches && !Found; ++Round) {
    const Sample &Parent = Corpus[below(Corpus.size())];
    SmallVector<size_t> Counts = indicesOf(Parent, isCount);
    if (Counts.empty())
      continue;
    Input In = Parent.In;
    In.Pointers.clear();
    In.Integers[Parent.Choices[Counts[below(Counts.size())]].Where] =
        520 + below(600);
    steerTo(below(Rewritten.size()), In, scaled(LargeRun));
  }
}

Verdict Search::run() {
  trySizes();
  for (unsigned Round = 1; !isOver(); ++Round) {
    size_t Target = below(Rewritten.size());
    const Sample *Parent =
        Corpus.empty() ? nullptr : &Corpus[below(Corpus.size())];
    if (!isCovered(Rewritten[Target]) && Attempts[Target] < SteeringAttempts) {
      ++Attempts[Target];
      steerTo(Target,
              Parent && below(2)
                  ? Parent->In
                  : fresh(below(2) ? 8 : 2, Input::CountStyle::Equal),
              scaled(LongRun) / 3);
    } else if (Parent && Round % 2 && !isCovered(Rewritten[Target])) {
      attempt(resized(*Parent), ShortRun + 8 * Parent->Steps);
    } else if (!Parent || Round % 4 == 0) {
      attempt(randomInput(), ShortRun);
    } else if (Round % 8 == 1 && isCovered(Rewritten[Target])) {
      steerTo(Target, variantOf(*Parent), 4 * ShortRun);
    } else {
      attempt(variantOf(*Parent), ShortRun + 2 * Parent->Steps);
    }
  }
  if (!Found && ranEveryNest())
    tryLargeInputs();
  tryPostponed();
  return conclude();
}

Verdict Search::conclude() const {
  if (Found)
    return {Verdict::Differs, *Found};
  if (Doubt)
    return {Verdict::Unchecked,
            "its fast-math flags may or may not explain that " + *Doubt};
  std::string Tried =
      formatv("{0} inputs, {1} of them through the rewritten code", Agreed,
              AgreedInNewCode);
  if (!uncovered())
    return {Verdict::Agrees, Tried};
  if (ranEveryNest())
    return {Verdict::AgreesInPart,
            formatv("{0}, but none through {1} of its {2} blocks", Tried,
                    uncovered(), Rewritten.size())};
  if (!Agreed && !Discarded.empty())
    return {Verdict::Unchecked,
            "no input is usable: " +
                max_element(Discarded, less_second())->first};
  return {Verdict::Unchecked,
          formatv("no input reaches {0} of the {1} rewritten blocks, such as "
                  "'{2}'; {3} inputs agree",
                  uncovered(), Rewritten.size(),
                  nameOrNumberOf(**find_if_not(
                      Rewritten, [&](BasicBlock *B) { return isCovered(B); })),
                  Agreed)};
}

Verdict search(Function &Before, Function &After, uint64_t Seed, Effort Given) {
  auto Unchecked = [](Error Cause) {
    return Verdict{Verdict::Unchecked, toString(std::move(Cause))};
  };
  if (formatv("{0}", *Before.getFunctionType()).str() !=
      formatv("{0}", *After.getFunctionType()).str())
    return {Verdict::Unchecked, "its signature has changed"};
  if (Error Unsupported = isolate(Before, After))
    return Unchecked(std::move(Unsupported));
  std::vector<BasicBlock *> Rewritten = rewrittenBlocks(Before, After);
  std::vector<std::vector<BasicBlock *>> Nests = nestsAmong(Rewritten);
  for (Module *M : {Before.getParent(), After.getParent()})
    for (Function &F : *M)
      if (!F.isDeclaration())
        lowerAccesses(F);

  std::vector<Global> Globals =
      globalsOf(*Before.getParent(), *After.getParent());
  auto Old = Program::compile(Before, Globals, Reading::Strict);
  if (!Old)
    return Unchecked(Old.takeError());
  auto New = Program::compile(After, Globals, Reading::Lenient);
  if (!New)
    return Unchecked(New.takeError());
  return Search(**Old, **New, Globals, Rewritten, Nests, Seed, Given).run();
}

} // namespace nestfold::check
