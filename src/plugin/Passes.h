#ifndef NESTFOLD_PLUGIN_PASSES_H
#define NESTFOLD_PLUGIN_PASSES_H

#include "plugin/PassTable.h"
#include "reroll/straight/Roll.h"

#include "llvm/IR/PassManager.h"

/// The shells that let LLVM's pass manager call our functions.
namespace nestfold {

using PassNameMap = llvm::function_ref<llvm::StringRef(llvm::StringRef)>;

/// Establishes the canonical form, then runs one row of the pass table.
class TransformPass : public llvm::PassInfoMixin<TransformPass> {
public:
  TransformPass(const PassEntry &Entry, Configured Action)
      : Entry(Entry), Action(std::move(Action)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap);
  static llvm::StringRef name() { return "nestfold"; }

private:
  const PassEntry &Entry;
  Configured Action;
};

/// Rolls straight-line code. It needs no loop, and so no canonical form.
struct RollPass : llvm::PassInfoMixin<RollPass> {
  explicit RollPass(RollStage When, bool IsNamed = false)
      : When(When), IsNamed(IsNamed) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap) {
    OS << (When == RollStage::Source ? SourceName : Name);
  }
  static constexpr llvm::StringLiteral Name = "nestfold-roll",
                                       SourceName = "nestfold-roll<source>";
  RollStage When;
  /// Whether the user asked for this pass, and not for a whole pipeline. Only
  /// then can force make it roll a function that is built for speed.
  bool IsNamed;
  straight::BackEnd Compiler;
};

/// Prints or verifies, and changes nothing.
class InspectPass : public llvm::PassInfoMixin<InspectPass> {
public:
  using Inspector = void (*)(const Facts &, llvm::raw_ostream &);

  InspectPass(llvm::StringRef Name, Inspector Inspect)
      : Name(Name), Inspect(Inspect) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap) { OS << Name; }
  static bool isRequired() { return true; }

private:
  std::string Name;
  Inspector Inspect;
};

/// Moves a function's opt-out onto its loops, before they can be inlined.
struct PinOptOutsPass : llvm::PassInfoMixin<PinOptOutsPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap) { OS << Name; }
  static bool isRequired() { return true; }
  static constexpr llvm::StringLiteral Name = "nestfold-pin-opt-outs";
  /// Whether the user has turned the loop vectoriser off, if that is known. It
  /// is set once the whole pipeline has been built.
  std::shared_ptr<const bool> VectorizerIsOff = nullptr;
};

/// Stops a build that asks for threads, and has no runtime for them.
struct RequireOpenMPPass : llvm::PassInfoMixin<RequireOpenMPPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Extends an opt-out to the loops that a function has gained since, by
/// inlining or from recursion, before it is inlined in turn.
struct RepinOptOutPass : llvm::PassInfoMixin<RepinOptOutPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap) { OS << Name; }
  static bool isRequired() { return true; }
  static constexpr llvm::StringLiteral Name = "nestfold-repin-opt-out";
};

/// LLVM narrows arithmetic on bytes early, and not where several copies share
/// an operand. This gives rerolled loops a second chance before the vectoriser.
struct NarrowRerolledPass : llvm::PassInfoMixin<NarrowRerolledPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
  void printPipeline(llvm::raw_ostream &OS, PassNameMap) { OS << Name; }
  static constexpr llvm::StringLiteral Name = "nestfold-narrow-rerolled";
};

/// Tells `nestfold explain` which nests there are.
struct ListNestsPass : llvm::PassInfoMixin<ListNestsPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
};

} // namespace nestfold

#endif
