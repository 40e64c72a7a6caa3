#ifndef NESTFOLD_SCHEDULE_STEPS_TEXT_H
#define NESTFOLD_SCHEDULE_STEPS_TEXT_H

#include "schedule/steps/Steps.h"

/// How a step writes itself down: `stripMine(j, 4, 0)`, `permute([j, i])`.
namespace nestfold::schedule {

inline void printOperand(llvm::raw_ostream &OS, const Polynomial &P) {
  OS << P;
}
inline void printOperand(llvm::raw_ostream &OS, int64_t Number) {
  OS << Number;
}
inline void printOperand(llvm::raw_ostream &OS, llvm::StringRef Word) {
  OS << Word;
}
inline void printOperand(llvm::raw_ostream &OS, Variable Loop) {
  OS << (Loop ? Loop->Name : "root");
}
inline void printOperand(llvm::raw_ostream &OS, AccessNumber Place) {
  OS << Place.Statement << ", " << Place.Access;
}
template <typename T>
void printOperand(llvm::raw_ostream &OS, llvm::ArrayRef<T> List) {
  llvm::interleaveComma(List, OS << '[',
                        [&](const T &One) { printOperand(OS, One); });
  OS << ']';
}

template <typename... Ts>
std::string textOf(llvm::StringRef Step, const Ts &...Operands) {
  std::string Text = Step.str();
  llvm::raw_string_ostream OS(Text);
  const char *Before = "(";
  (printOperand(OS << std::exchange(Before, ", "), Operands), ...);
  return Text + ')';
}

} // namespace nestfold::schedule

#endif
