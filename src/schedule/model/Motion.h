#ifndef NESTFOLD_SCHEDULE_MODEL_MOTION_H
#define NESTFOLD_SCHEDULE_MODEL_MOTION_H

#include "schedule/model/Model.h"

/// How references move through memory. All of it is read off the addresses,
/// without isl; it steers the search and proves nothing.
namespace nestfold {

inline constexpr int64_t CacheLine = 64;

/// Where a reference goes in the next iteration of a loop.
enum class Motion {
  Still,
  /// To the next element, or to the one before.
  Forward,
  Backward,
  /// By less than a cache line.
  Near,
  Far,
};

int64_t sizeOf(const Model &M, const Reference &Ref);
Motion motionOf(const Model &M, const Reference &Ref, unsigned Depth);
inline bool isContiguous(Motion How) {
  return How == Motion::Forward || How == Motion::Backward;
}

/// Whether each iteration of the loop at \p Depth has a \p Ref of its own.
bool varies(const Model &M, const Reference &Ref, unsigned Depth);

/// After how many iterations of the loop at \p Depth \p Read gets what \p Write
/// wrote, if that is a small constant.
std::optional<int64_t> feedsAfter(const Model &M, const Reference &Write,
                                  const Reference &Read, unsigned Depth);

/// The iteration in which an innermost loop overwrites a cell that all its
/// iterations read, as `d[i][j] = f(d[i][k])` does at j = k.
std::optional<Polynomial> meetingPoint(const Model &M, Code Loop,
                                       unsigned Depth);

} // namespace nestfold

#endif
