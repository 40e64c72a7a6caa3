// Writes the loops that apply a log. They are plain nests, and the scheduler
// tiles them as it would a user's.

#include "form/Canonicalize.h"
#include "schedule/delay/Elimination.h"
#include "schedule/emit/CodeBuilder.h"
#include "schedule/extract/Rows.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/ConstantRange.h"

using namespace llvm;

namespace nestfold::delay {
namespace {

using Operand = Elimination::Operand;

class CatchUpWriter {
public:
  CatchUpWriter(const Elimination &E, const Panels &Size, Function &F)
      : E(E), Size(Size), B(F) {}

  /// For the rows of the pivots if \p IsTriangle, and else for those below.
  void write(bool IsTriangle);

  enum Argument {
    Start,
    Stride,
    Log,
    LogStride,
    Count,
    LastRow,
    LastColumn,
    FirstInput
  };

private:
  Value *argument(unsigned Which) const { return B.function().getArg(Which); }
  Value *addressOf(Value *Row, Value *Column);
  Value *multiplierOf(Value *Row, Value *Step);
  void update(Value *Row, Value *Column, Value *Step);

  const Elimination &E;
  const Panels &Size;
  schedule::CodeBuilder B;
};

} // namespace

Value *CatchUpWriter::addressOf(Value *Row, Value *Column) {
  const Matrix &Cells = E.Cells;
  auto [Line, Within] =
      Cells.IsRowMajor ? std::pair(Row, Column) : std::pair(Column, Row);
  Value *First = nullptr;
  if (Cells.hasTable()) {
    Value *Entry = B.CreateGEP(B.getPtrTy(), argument(Start), Row);
    First = B.CreatePtrAdd(B.CreateLoad(B.getPtrTy(), Entry), argument(Stride));
  } else {
    First =
        B.CreatePtrAdd(argument(Start), B.CreateMul(Line, argument(Stride)));
  }
  return B.CreatePtrAdd(
      First, B.CreateMul(Within, B.getInt64(E.Store.Size.constantTerm())));
}

Value *CatchUpWriter::multiplierOf(Value *Row, Value *Step) {
  Type *Ty = E.Multiplier->getType();
  if (E.Cells.IsRowMajor)
    return B.CreateGEP(ArrayType::get(Ty, Size.Width), argument(Log),
                       {Row, Step});
  Value *Column =
      B.CreatePtrAdd(argument(Log), B.CreateMul(Step, argument(LogStride)));
  return B.CreateGEP(Ty, Column, Row);
}

void CatchUpWriter::update(Value *Row, Value *Column, Value *Step) {
  B.SetCurrentDebugLocation(E.Store.I->getDebugLoc());
  Align Alignment = commonAlignment(getLoadStoreAlignment(E.Store.I),
                                    E.Store.Size.constantTerm());
  Value *Target = addressOf(Row, Column);
  ValueToValueMapTy Map;
  unsigned NextInput = FirstInput;
  for (auto [V, Role] : E.Operands) {
    Type *Ty = V->getType();
    if (Role == Operand::Input) {
      Map[V] = argument(NextInput++);
    } else if (Role == Operand::Multiplier) {
      Map[V] = B.CreateLoad(Ty, multiplierOf(Row, Step));
    } else {
      Map[V] = B.CreateAlignedLoad(
          Ty, Role == Operand::Target ? Target : addressOf(Step, Column),
          std::min(Alignment, getLoadStoreAlignment(V)));
    }
  }
  for (Instruction *Old : E.Formula) {
    Instruction *New = Old->clone();
    for (Use &Part : New->operands())
      if (Value *Mapped = Map.lookup(Part))
        Part.set(Mapped);
    New->dropUnknownNonDebugMetadata(LLVMContext::MD_fpmath);
    Map[Old] = B.Insert(New);
  }
  B.CreateAlignedStore(Map[E.Store.I->getOperand(0)], Target, Alignment);
}

void CatchUpWriter::write(bool IsTriangle) {
  auto Loop = [&](Value *First, Value *Last, StringRef Name,
                  function_ref<void(Value *)> Body) {
    B.loop(First, Last, 1, Name, {}, Body);
  };
  Value *Zero = B.getInt64(0), *One = B.getInt64(1);
  Value *LastStep = B.CreateSub(argument(Count), One);
  Loop(IsTriangle ? One : argument(Count),
       IsTriangle ? LastStep : argument(LastRow), "row", [&](Value *Row) {
         Value *Last = IsTriangle ? B.CreateSub(Row, One) : LastStep;
         Loop(Zero, argument(LastColumn), "column", [&](Value *Column) {
           Loop(Zero, Last, "step",
                [&](Value *Step) { update(Row, Column, Step); });
         });
       });
  B.CreateRetVoid();
}

static Function &declareCatchUp(const Elimination &E, const Panels &Size,
                                const schedule::Outliner &Out) {
  IRBuilder<> Types(E.Store.I->getContext());
  Type *Index = Types.getInt64Ty(), *Pointer = Types.getPtrTy();
  SmallVector<Type *> Parameters = {Pointer, Index, Pointer, Index,
                                    Index,   Index, Index};
  for (auto [V, Role] : E.Operands)
    if (Role == Operand::Input)
      Parameters.push_back(V->getType());
  Function &F =
      Out.create(FunctionType::get(Types.getVoidTy(), Parameters, false),
                 ".nestfold.updates");
  // The log and the copy of the table are our own memory, and it only reads
  // them.
  F.addParamAttr(CatchUpWriter::Log, Attribute::NoAlias);
  if (E.Cells.hasTable()) {
    F.addParamAttr(CatchUpWriter::Start, Attribute::NoAlias);
    F.addFnAttr(extract::DisjointRowsAttribute);
  }
  ConstantRange Steps(APInt(64, 1), APInt(64, Size.Width + 1));
  F.addParamAttr(CatchUpWriter::Count,
                 Attribute::get(F.getContext(), Attribute::Range, Steps));
  return F;
}

/// Whether \p Schedule has reordered the nest of \p F.
static bool reorder(Function &F, const Workspace &Caller,
                    function_ref<void(Workspace &)> Schedule) {
  Facts Known = gatherFacts(F, *Caller.Analyses);
  FormUpdater Form(Known, nullptr, /*VerifyEach=*/false);
  Remarks Report(F);
  Workspace W{/*Pass=*/"",
              Known,
              Form,
              Report,
              Caller.Force,
              Caller.Trace,
              /*CountsGuards=*/false,
              Caller.Analyses};
  canonicalizeLoops(W, /*KeepBackedges=*/false);
  Schedule(W);
  Caller.Analyses->clear(F, F.getName());
  return is_contained({"Tiled", "Reordered"}, Report.lastApplied());
}

std::optional<CatchUp> emitCatchUp(const Elimination &E, const Panels &Size,
                                   const schedule::Outliner &Out, Workspace &W,
                                   function_ref<void(Workspace &)> Schedule) {
  CatchUp Parts;
  for (bool IsTriangle : {false, true}) {
    Function &Draft = declareCatchUp(E, Size, Out);
    CatchUpWriter(E, Size, Draft).write(IsTriangle);
    Function &F = Out.finish(Draft, E.Steps.getStartLoc());
    // An equal function has been through the scheduler already.
    if (F.use_empty() && !reorder(F, W, Schedule) && !IsTriangle && !W.Force) {
      F.eraseFromParent();
      return std::nullopt;
    }
    Parts[!IsTriangle] = &F;
  }
  return Parts;
}

} // namespace nestfold::delay
