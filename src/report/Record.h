#ifndef NESTFOLD_REPORT_RECORD_H
#define NESTFOLD_REPORT_RECORD_H

#include "llvm/Support/JSON.h"

namespace llvm {
class DILocation;
class Function;
class Loop;
} // namespace llvm

namespace nestfold {

/// Appends \p Fields to \p File as one line of JSON, with the `path`, `line`,
/// `column` and `symbol` of \p L. `nestfold explain` reads these lines. Unlike
/// remarks, they are the same under every compiler, and no flag filters them.
/// Threads and processes may share the file.
void record(llvm::StringRef File, const llvm::Loop &L,
            llvm::json::Object Fields);
/// The same for other code of \p F. \p Start may be null.
void record(llvm::StringRef File, const llvm::Function &F,
            const llvm::DILocation *Start, llvm::json::Object Fields);

/// JSON holds only UTF-8, and names and paths may be any bytes. So each byte
/// travels as the character of that number.
std::string encodeBytes(llvm::StringRef Bytes);
std::string decodeBytes(llvm::StringRef Text);

} // namespace nestfold

#endif
