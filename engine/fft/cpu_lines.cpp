#include "fft/cpu_lines.hpp"

#include "fft/simd_stages.hpp"

namespace orthant::fft {

ORTHANT_FOR_EACH_INSTRUCTION_SET(FftKernels)

namespace {

constexpr int kMaxCpuRadix = 8;
constexpr std::size_t kStripWidthBytes = 256;
constexpr std::size_t kElementsPerChunk = 16384;  // Short rows are grouped into chunks of about this many elements.
constexpr std::size_t kPageBytes = 4096;

template <class Real>
class CpuLineTransform : public SmoothTransform<Real> {
  using C = Complex<Real>;

 public:
  CpuLineTransform(Executor& executor, LineLayout layout)
      : executor_(executor),
        layout_(layout),
        strip_width_(std::min(layout.inner_count, kStripWidthBytes / sizeof(C))),
        strip_count_((layout.inner_count + strip_width_ - 1) / strip_width_),
        rows_per_chunk_(1 + kElementsPerChunk / layout.length),
        chunk_count_(layout.inner_count > 1 ? layout.outer_count * strip_count_
                                            : (layout.outer_count + rows_per_chunk_ - 1) / rows_per_chunk_),
        scratch_(executor.get_thread_count()) {
    const std::vector<int> radices = factor_into_radices(layout.length, kMaxCpuRadix);
    twiddles_ = executor.make_array_from(make_twiddles<Real>(radices));
    const C* twiddles = twiddles_.data();
    std::size_t sub_length = 1;
    for (const int radix : radices) {
      const Stage<Real> stage{radix, sub_length, layout.length / sub_length / radix, twiddles};
      stages_.push_back(
          {stage, get_stage_kernels().select_row_kernel(stage), get_stage_kernels().select_column_kernel(stage)});
      twiddles += (radix - 1) * get_twiddle_pitch(sub_length);
      sub_length *= radix;
    }
    scratch_.resize(chunk_count_ == 1 ? 1 : scratch_.size());
    for (Array<C>& scratch : scratch_)
      scratch = executor.make_array<C>((layout.inner_count > 1 ? 2 : 1) *
                                       (layout.length * strip_width_ + kPageBytes / sizeof(C)));
  }

  void run(const C* in, C* out, bool inverse) override {
    const auto run_chunk = [&](std::size_t chunk, int thread) {
      layout_.inner_count > 1 ? run_strip(chunk, in, out, scratch_[thread].data(), inverse)
                              : run_rows(chunk, in, out, scratch_[thread].data(), inverse);
    };
    // A short transform takes less time than reading the clock, so a single chunk is run directly.
    if (chunk_count_ == 1) return run_chunk(0, 0);
    executor_.run_chunks("fft", chunk_count_, 2 * layout_.size(), run_chunk, layout_.size());
  }

  void run_with_chirp_products(const ChirpProduct<Real>& input_chirp, const ChirpProduct<Real>& output_chirp) override {
    executor_.for_each(layout_.size(), input_chirp);
    run(input_chirp.out, input_chirp.out, false);
    if (output_chirp.factors != nullptr)
      executor_.for_each(layout_.outer_count * output_chirp.out_length * layout_.inner_count, output_chirp);
  }

 private:
  struct StagePlan {
    Stage<Real> stage;
    typename StageKernels<Real>::RowKernel row_kernel;
    typename StageKernels<Real>::ColumnKernel column_kernel;
  };

  static const StageKernels<Real>& get_stage_kernels() {
    if constexpr (std::is_same_v<Real, float>) {
      return select_loops().single_precision;
    } else {
      return select_loops().double_precision;
    }
  }

  // Returns an address in `scratch` about half a page from `other`, modulo the page size, so that the two buffers map
  // to different cache sets.
  static C* stagger_buffer(C* scratch, const C* other) {
    const auto byte_offset =
        reinterpret_cast<std::uintptr_t>(other) + kPageBytes / 2 + 512 - reinterpret_cast<std::uintptr_t>(scratch);
    return scratch + byte_offset % kPageBytes / 64 * 64 / sizeof(C);
  }

  void run_rows(std::size_t chunk, const C* in, C* out, C* scratch, bool inverse) const {
    for (std::size_t row = chunk * rows_per_chunk_; row < std::min(layout_.outer_count, (chunk + 1) * rows_per_chunk_);
         ++row) {
      const C* source = in + row * layout_.length;
      C* const output_row = out + row * layout_.length;
      C* const scratch_row = stagger_buffer(scratch, output_row);
      for (std::size_t k = 0; k < stages_.size(); ++k) {
        C* destination = writes_scratch(k, stages_.size()) ? scratch_row : output_row;
        stages_[k].row_kernel(stages_[k].stage, source, destination);
        source = destination;
      }
      if (inverse) get_stage_kernels().reverse_and_scale(output_row, layout_.length, {1, 1, 1});
    }
  }

  void run_strip(std::size_t chunk, const C* in, C* out, C* scratch, bool inverse) const {
    const std::size_t column = chunk % strip_count_ * strip_width_;
    const std::size_t offset = chunk / strip_count_ * layout_.length * layout_.inner_count + column;
    const std::array<C*, 2> buffers = {scratch, stagger_buffer(scratch + layout_.length * strip_width_, scratch)};
    const C* source = in + offset;
    ColumnLayout columns{std::min(strip_width_, layout_.inner_count - column), 0, layout_.inner_count};
    for (std::size_t k = 0; k < stages_.size(); ++k) {
      const bool is_last_stage = k + 1 == stages_.size();
      C* destination = is_last_stage ? out + offset : buffers[k % 2];
      columns.in_pitch = std::exchange(columns.out_pitch, is_last_stage ? layout_.inner_count : strip_width_);
      stages_[k].column_kernel(stages_[k].stage, source, destination, columns);
      source = destination;
    }
    if (inverse) get_stage_kernels().reverse_and_scale(out + offset, layout_.length, columns);
  }

  Executor& executor_;
  LineLayout layout_;
  std::size_t strip_width_;
  std::size_t strip_count_;
  std::size_t rows_per_chunk_;
  std::size_t chunk_count_;
  std::vector<Array<C>> scratch_;  // One buffer per thread.
  Array<C> twiddles_;
  std::vector<StagePlan> stages_;
};

}  // namespace

template <class Real>
std::unique_ptr<SmoothTransform<Real>> make_cpu_line_transform(Executor& executor, LineLayout layout) {
  return std::make_unique<CpuLineTransform<Real>>(executor, layout);
}

template std::unique_ptr<SmoothTransform<float>> make_cpu_line_transform(Executor&, LineLayout);
template std::unique_ptr<SmoothTransform<double>> make_cpu_line_transform(Executor&, LineLayout);

}  // namespace orthant::fft
