// Attention for many rows on Hopper. Each of a threadgroup's two warpgroups has 64 rows, and they
// share the keys and values in the workspace.
#include "attention.h"

namespace wg = __ingot::products::warpgroups;

constant constexpr int kThreads = 2 * wg::threads;
constant constexpr int kRows = 2 * wg::rows;

/// A mask that is read in chunks needs rows of whole, aligned ones.
enum class Masking { none, chunks_of_keep, chunks_of_bias, any };

/// Keys may lie in any order that their values share. In this one, a lane's scores are for runs of
/// eight keys, so that one access fetches a run's mask.
constexpr uint key_at(uint place) { return (place & ~30) | (place & 6) << 2 | (place & 24) >> 2; }

/// The softmax of a lane's two rows, over blocks of `Keys`.
template <typename T, int D, int V, int Keys, Masking Mask>
struct LaneRows {
  using Work = Task<T, D, V, true>;
  using MaskRun = conditional_t<Mask == Masking::chunks_of_bias, uint4, uint2>;
  static constant constexpr int kRuns = Keys / 32;
  /// A bias may be the lowest float, so logits with one stay in base e, and this brings their
  /// differences to base 2.
  static constant constexpr float kUnit = Mask == Masking::chunks_of_bias ? M_LOG2E_F : 1;

  int pair;
  typename Work::Row rows[2];
  Softmax softmax[2];
  MaskRun mask[2][kRuns];
  float scores[Keys / 2];
  wg::held_factor<T> weights[Keys / 16];
  float sums[V / 2];

  /// Calls `visit(score, row, run, place in the run)`.
  template <typename Visitor>
  void for_each_score(Visitor visit) {
    UNROLL for (int i = 0; i < Keys / 2; ++i) {
      visit(scores[i], i / 4 % 2, i / 16, i / 8 % 2 * 4 + i % 4);
    }
  }

  void fetch_mask(thread const Work& task, int first) {
    if (Mask != Masking::chunks_of_keep && Mask != Masking::chunks_of_bias) return;
    UNROLL for (int i = 0; i < 2 * kRuns; ++i) {
      const int key = min(first + i / 2 * 32 + 8 * pair, task.operands.problem->keys - 8);
      const long start = task.mask_offset(rows[i % 2], 0);
      mask[i % 2][i / 2] =
          Mask == Masking::chunks_of_keep
              ? *reinterpret_cast<const device MaskRun*>(task.operands.keep + start + key)
              : *reinterpret_cast<const device MaskRun*>(task.operands.bias + start + key);
    }
  }

  /// Returns the factor that then makes logits of the scores.
  float apply_mask(thread const Work& task, int first) {
    first += 8 * pair;
    if constexpr (Mask == Masking::any) {
      for_each_score([&](thread float& score, int row, int run, int place) {
        score = task.logit(rows[row], first + 32 * run + place, score);
      });
      return 1;
    }
    for_each_score([&](thread float& score, int row, int run, int place) {
      if constexpr (Mask == Masking::chunks_of_keep) {
        score = mask[row][run][place / 4] & 0xff << place % 4 * 8 ? score : -INFINITY;
      } else if constexpr (Mask == Masking::chunks_of_bias) {
        const T bias = as_type<vec<T, 2>>(uint(mask[row][run][place / 2]))[place % 2];
        score = fma(score, task.scale() * M_LN2_F, float(bias));
      }
    });
    if (simd_any(first + Keys - 24 > rows[0].end)) {
      for_each_score([&](thread float& score, int row, int run, int place) {
        score = 32 * run + place < rows[row].end - first ? score : -INFINITY;
      });
    }
    return Mask == Masking::chunks_of_bias ? 1 : task.scale();
  }

  /// After the first few blocks, one vote nearly always shows that there is nothing to do.
  void follow_top(float scale) {
    // Several chains, so that no maximum waits for the one before it.
    float parts[2][2] = {{-INFINITY, -INFINITY}, {-INFINITY, -INFINITY}};
    for_each_score([&](float score, int row, int, int place) {
      parts[row][place % 2] = max(parts[row][place % 2], score);
    });
    const float2 tops = float2(max(parts[0][0], parts[0][1]), max(parts[1][0], parts[1][1])) * scale;
    if (!simd_any(any(tops > float2(softmax[0].top, softmax[1].top) + kSlack / kUnit))) return;
    UNROLL for (int row = 0; row < 2; ++row) {
      float top = max(tops[row], softmax[row].top);
      UNROLL for (ushort bit : {1, 8}) top = max(top, simd_shuffle_xor(top, bit));
      const float shrink = fast::exp2((softmax[row].top - top) * kUnit);
      softmax[row] = {top, softmax[row].total * shrink};
      UNROLL for (int i = 0; i < V / 4; ++i) sums[i / 4 * 8 + 4 * row + i % 4] *= shrink;
    }
  }

  /// Turns the scores of the keys from `first` on into weights.
  void weigh(thread const Work& task, int first) {
    const float scale = apply_mask(task, first);
    follow_top(scale);
    UNROLL for (int i = 0; i < Keys / 2; i += 2) {
      thread Softmax& own = softmax[i / 4 % 2];
      const float2 logits = fma(float2(scores[i], scores[i + 1]), float2(scale), float2(-own.top));
      const float2 both = fast::exp2(logits * kUnit);
      own.total += both.x + both.y;
      weights[i / 8].tiles[i / 2 % 4] = wg::pair_of<T>(both.x, both.y);
    }
  }

  void finish(thread const Work& task) {
    UNROLL for (int row = 0; row < 2; ++row) {
      Softmax whole = softmax[row];
      if (kUnit != 1) whole.top = in_base_two(whole.top);
      UNROLL for (ushort bit : {1, 8}) whole.total += simd_shuffle_xor(whole.total, bit);
      if (!rows[row].exists) continue;
      const float factor = task.finish(rows[row], whole, pair == 0);
      const auto write = [&] {
        UNROLL for (int i = 0; i < V / 8; ++i) {
          const int own = i / 2 * 8 + 4 * row + i % 2 * 2;
          task.write(rows[row], 8 * i + 2 * (pair & 3),
                     Chunk<float, 2>{{sums[own] * factor, sums[own + 1] * factor}});
        }
      };
      // Each side then has no branch between its stores.
      task.operands.problem->splits > 1 ? write() : write();
    }
  }
};

/// Keys past the task's end become zero.
template <typename Block, typename Source>
void fetch_keys(Block block, Source source, int first, int end, int count) {
  const int own = first + key_at(wg::own_row<kThreads>());
  const device char* start = source.address(own, wg::own_column());
  const auto fetch = [&](bool is_whole) {
    block.template for_each_run<kThreads>([&](auto place, int down, int right) {
      const device char* from = start + (source.address(down, right) - source.address(0, 0));
      wg::copy_ahead(place, from, is_whole || down < end - own ? 16 : 0);
    });
  };
  if (first + count <= end) return fetch(true);
  if (first < end) fetch(false);
}

template <typename T, int D, int V, int Keys, int Mask>
kernel void attention_by_warpgroups(Operands<T> operands,
                                    uint3 place [[threadgroup_position_in_grid]],
                                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                                    uint lane [[thread_index_in_simdgroup]]) {
  using Queries = wg::block<T, kRows, D>;
  using KeyBlock = wg::block<T, Keys, D>;
  using ValueBlock = wg::block<T, Keys, V>;
  constexpr uint kStage = KeyBlock::bytes + ValueBlock::bytes;
  char* const workspace = (char*)__ingot_workspace(2 * kStage + Queries::bytes);
  const Queries queries = {workspace, 2 * kStage};
  const auto keys_of = [&](uint step) { return KeyBlock{workspace, step % 2 * kStage}; };
  const auto values_of = [&](uint step) {
    return ValueBlock{workspace, step % 2 * kStage + KeyBlock::bytes};
  };

  const Task<T, D, V, true> task(operands, place, kRows, Keys);
  queries.template for_each_run<kThreads>([&](auto to, int down, int right) {
    if (task.begin >= task.end) return;
    const auto row = task.row(wg::own_row<kThreads>() + down);
    const int feature = wg::own_column() + right;
    wg::copy_ahead(to, task.queries(row.head).address(row.query, feature));
  });
  fetch_keys(keys_of(0), task.keys(), task.begin, task.end, Keys);
  const TileLane tile(lane);
  const int first_row = 16 * simdgroup + tile.line;
  LaneRows<T, D, V, Keys, Masking(Mask)> own = {tile.pair,
                                                {task.row(first_row), task.row(first_row + 8)}};

  // A step multiplies one block's keys and the values of the block before. One warpgroup does that
  // first and then weighs, and the other the other way round, so the tensor cores always have work.
  // The shuffle shows NVIDIA's assembler that all lanes agree.
  const uint warpgroup = simd_broadcast(simdgroup / wg::groups, 0);
  const bool leads = warpgroup == 0;
  const int blocks = blocks_of(task.end - task.begin, Keys);
  LOOP for (int step = 0; step <= blocks && blocks > 0; ++step) {
    const int first = task.begin + step * Keys;
    // The assembler waits after each product if a branch leads to only some of a batch.
    const auto multiply = [&](bool by_values, bool by_keys) {
      wg::begin(own.sums, own.weights);
      UNROLL for (int key = 0; key < Keys && by_values; key += 16) {
        wg::multiply<V>(own.sums, own.weights[key / 16],
                        wg::factor_of<false>(values_of(step - 1), 0, key));
      }
      UNROLL for (int feature = 0; feature < D && by_keys; feature += 16) {
        wg::multiply<Keys>(own.scores, wg::factor_of<true>(queries, wg::rows * warpgroup, feature),
                           wg::factor_of<true>(keys_of(step), 0, feature), feature > 0);
      }
      wg::commit();
      if (by_keys) own.fetch_mask(task, first);
      wg::await<0>(own.sums, own.scores);
    };
    wg::share_copies<0>();
    fetch_keys(keys_of(step + 1), task.keys(), first + Keys, task.end, Keys);
    fetch_keys(values_of(step), task.values(), first, task.end, Keys);
    if (step == 0) {
      multiply(false, true);
    } else {
      if (!leads) own.weigh(task, first - Keys);
      if (step == blocks) {
        multiply(true, false);
        break;
      }
      multiply(true, true);
    }
    if (leads) own.weigh(task, first);
  }
  own.finish(task);
}
