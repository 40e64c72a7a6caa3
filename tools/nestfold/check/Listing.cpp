#include "check/Listing.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold::check {

/// Copies \p Text without the numbers in `!7` and `#7`.
static void withoutSlots(StringRef Text, raw_ostream &OS) {
  while (!Text.empty()) {
    size_t End = std::min(Text.find_first_of("!#"), Text.size() - 1) + 1;
    OS << Text.take_front(End);
    Text = Text.drop_front(End).drop_while(isDigit);
  }
}

static void spellType(const Type *T, raw_ostream &OS) {
  OS << '{';
  if (T->isAggregateType())
    for (const Type *Part : T->subtypes())
      spellType(Part, OS);
  else
    OS << *T;
  OS << '}';
}

void Listings::spell(const Metadata *Node, raw_ostream &OS) {
  if (!Node || isa<DINode, DILocation>(Node))
    return;
  auto [Entry, IsNew] = Spelled.try_emplace(Node, Spelled.size());
  OS << '!' << Entry->second << '{';
  if (const auto *Tuple = dyn_cast<MDNode>(Node); Tuple && IsNew)
    for (const Metadata *Part : Tuple->operands())
      spell(Part, OS);
  else if (IsNew)
    Node->printAsOperand(OS, Slots);
  OS << '}';
}

void Listings::spell(const Value *Operand, raw_ostream &OS) {
  if (const auto *Wrapper = dyn_cast<MetadataAsValue>(Operand))
    return spell(Wrapper->getMetadata(), OS);
  if (!isa<Constant>(Operand) || isa<ConstantData, Function>(Operand) ||
      !Spelled.try_emplace(Operand, Spelled.size()).second)
    return;
  if (const auto *Variable = dyn_cast<GlobalVariable>(Operand)) {
    if (!Variable->isConstant() || !Variable->hasInitializer())
      return;
    Variable->getInitializer()->printAsOperand(OS, /*PrintType=*/true, Slots);
  }
  for (const Value *Part : cast<Constant>(Operand)->operand_values())
    spell(Part, OS);
}

std::string Listings::of(const Function &F) {
  Spelled.clear();
  std::string Listing;
  raw_string_ostream OS(Listing);
  OS << *F.getFunctionType();
  F.getAttributes().print(OS);
  for (const Instruction &I : instructions(F)) {
    std::string Text;
    raw_string_ostream Printed(Text);
    I.print(Printed, Slots);
    withoutSlots(StringRef(Text).split(", !").first, OS);

    if (const auto *Call = dyn_cast<CallBase>(&I))
      OS << Call->getAttributes().getAsString(AttributeList::FunctionIndex);
    if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
      spellType(Address->getSourceElementType(), OS);
    for (const Value *Operand : I.operand_values())
      spell(Operand, OS);
    SmallVector<std::pair<unsigned, MDNode *>> Attached;
    I.getAllMetadataOtherThanDebugLoc(Attached);
    for (auto [Kind, Node] : Attached)
      if (Kind != LLVMContext::MD_loop && Kind != LLVMContext::MD_DIAssignID)
        spell(Node, OS << Kind);
  }
  return Listing;
}

} // namespace nestfold::check
