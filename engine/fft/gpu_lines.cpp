#include "fft/gpu_lines.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace orthant::fft {
namespace {

constexpr int kMaxGpuRadix = 16;
constexpr std::size_t kMaxRowBytes = 128 << 10;  // Half of a multiprocessor's register file.
constexpr std::size_t kMaxColumnLength = 1024;
constexpr std::size_t kMinBlockSize = 128;
constexpr std::size_t kMaxBlockSize = 512;
constexpr std::size_t kMaxTileBytes = 64 << 10;  // Lets two blocks share a multiprocessor.
constexpr std::size_t kBankRowBytes = 128;       // One row of shared-memory banks, and also one cache line.

// Splits `length` into as few factors of at most `max_factor` as possible, and makes them nearly equal.
std::vector<std::size_t> split_length(std::size_t length, std::size_t max_factor) {
  std::vector<int> primes = factor_into_radices(length, 2);
  std::ranges::sort(primes, std::greater());
  for (std::size_t factor_count = 1;; ++factor_count) {
    std::vector<std::size_t> factors(factor_count, 1);
    for (const int prime : primes) *std::ranges::min_element(factors) *= prime;
    if (std::ranges::max(factors) <= max_factor) return factors;
  }
}

GpuPass plan_pass(LineLayout layout, std::size_t sub_length, std::size_t pass_radix, std::size_t real_bytes,
                  std::size_t shared_bytes) {
  const std::vector<int> radices = factor_into_radices(pass_radix, kMaxGpuRadix);
  const std::size_t element_bytes = 2 * real_bytes;
  const std::size_t elements_per_bank_row = kBankRowBytes / element_bytes;
  const bool is_strided = layout.inner_count > 1 || pass_radix < layout.length;
  const std::size_t tile_bytes = std::min(kMaxTileBytes, shared_bytes / 2);
  std::size_t lines_per_block = is_strided ? elements_per_bank_row : 1;
  while (lines_per_block > 1 && lines_per_block * pass_radix * element_bytes > tile_bytes) lines_per_block /= 2;
  const std::size_t butterfly_count = pass_radix / std::ranges::max(radices);
  const std::size_t butterflies_per_thread = (butterfly_count * lines_per_block + kMaxBlockSize - 1) / kMaxBlockSize;
  const std::size_t threads_per_line = (butterfly_count + butterflies_per_thread - 1) / butterflies_per_thread;
  while (lines_per_block * threads_per_line < kMinBlockSize &&
         2 * lines_per_block * pass_radix * element_bytes <= tile_bytes)
    lines_per_block *= 2;
  // The first stage stores with a stride of its radix, which padding makes odd. `pitch` makes lines that are read
  // together start in different banks.
  const std::size_t padding_interval = radices[0] % 2 == 0 && radices[0] > 4 ? radices[0] : pass_radix;
  std::size_t pitch = pass_radix + (pass_radix - 1) / padding_interval;
  while (is_strided && pitch % elements_per_bank_row !=
                           std::max<std::size_t>(elements_per_bank_row / lines_per_block, 1) % elements_per_bank_row)
    ++pitch;
  const std::size_t block_size = lines_per_block * threads_per_line;
  const std::string source_text = fmt::format(
      "using Real = {};\nconstexpr bool kUsesChirp = {};\n"
      "constexpr unsigned long long kLength = {}, kInnerStride = {}, kSubLength = {};\n"
      "constexpr unsigned kLineLength = {}, kLinesPerBlock = {}, kThreadsPerLine = {}, kPitch = {}, kPaddingInterval = "
      "{}, kFineRootCount = {};\n"
      "#include \"backends/cuda/device/fft.cuh\"\n"
      "extern \"C\" __global__ void __launch_bounds__({}, {}) fft_pass(orthant::fft::Pass pass) {{\n"
      "  orthant::fft::run_stages<1, {}>(pass, pass.twiddles);\n}}\n",
      real_bytes == sizeof(float) ? "float" : "double", layout.is_chirped, layout.length, layout.inner_count,
      sub_length, pass_radix, lines_per_block, threads_per_line, pitch, padding_interval,
      RootTable(sub_length * pass_radix).get_fine_count(), block_size,
      std::max<std::size_t>(kMaxBlockSize / block_size, 1), fmt::join(radices, ", "));
  return {
      sub_length,
      pass_radix,
      radices,
      lines_per_block,
      {source_text, static_cast<int>(block_size), radices.size() > 1 ? lines_per_block * pitch * element_bytes : 0}};
}

template <class Real>
class GpuLineTransform : public SmoothTransform<Real> {
  using C = Complex<Real>;

 public:
  GpuLineTransform(Executor& executor, LineLayout layout) : executor_(executor), layout_(layout) {
    for (const GpuPass& pass :
         plan_passes(layout, sizeof(Real), cuda::Device::get_current().get_limits().shared_bytes_per_block)) {
      const RootTable roots(pass.sub_length * pass.pass_radix);
      std::vector<C> table;
      for (std::size_t m = 0; m < roots.get_fine_count(); ++m) table.push_back(roots.at<Real>(m));
      for (std::size_t m = 0; m < pass.sub_length * pass.pass_radix; m += roots.get_fine_count())
        table.push_back(roots.at<Real>(m));
      passes_.push_back({executor.get_kernel(pass.source.text, "fft_pass", [&] { return pass.source; }),
                         executor.make_array_from(make_twiddles<Real>(pass.radices)), executor.make_array_from(table),
                         layout.size() / pass.pass_radix, pass.lines_per_block});
    }
    if (passes_.size() > 1) scratch_ = executor.make_array<C>(layout.size());
  }

  void run(const C* in, C* out, bool inverse) override {
    run_passes({in,
                out,
                {},
                {},
                {},
                inverse ? Real{-1} : Real{1},
                inverse ? 1 / static_cast<Real>(layout_.length) : 1,
                {},
                {}});
  }
  void run_with_chirp_products(const ChirpProduct<Real>& input_chirp, const ChirpProduct<Real>& output_chirp) override {
    run_passes({nullptr, input_chirp.out, {}, {}, {}, 1, 1, input_chirp, output_chirp});
  }

 private:
  void run_passes(PassArguments<Real> pass) {
    C* const output = pass.out;
    for (std::size_t k = 0; k < passes_.size(); ++k) {
      const CompiledPass& compiled_pass = passes_[k];
      pass.out = writes_scratch(k, passes_.size()) ? scratch_.data() : output;
      pass.twiddles = compiled_pass.twiddles.data();
      pass.roots = compiled_pass.roots.data();
      pass.line_count = compiled_pass.line_count;
      executor_.launch(
          "fft", compiled_pass.kernel,
          {(compiled_pass.line_count + compiled_pass.lines_per_block - 1) / compiled_pass.lines_per_block, 1},
          layout_.size(), pass);
      pass.in = pass.out;
    }
  }

  struct CompiledPass {
    cuda::Kernel kernel;
    Array<C> twiddles;
    Array<C> roots;
    u64 line_count;
    std::size_t lines_per_block;
  };

  Executor& executor_;
  LineLayout layout_;
  std::vector<CompiledPass> passes_;
  Array<C> scratch_;
};

}  // namespace

std::vector<GpuPass> plan_passes(LineLayout layout, std::size_t real_bytes, std::size_t shared_bytes) {
  // Padding increases the shared memory of a line by up to one eighth.
  const bool fits_single_pass =
      layout.inner_count == 1 && layout.length * 2 * real_bytes <= std::min(kMaxRowBytes, shared_bytes * 8 / 9);
  std::vector<GpuPass> passes;
  std::size_t sub_length = 1;
  for (const std::size_t pass_radix :
       split_length(layout.length, fits_single_pass ? layout.length : kMaxColumnLength)) {
    passes.push_back(plan_pass(layout, sub_length, pass_radix, real_bytes, shared_bytes));
    sub_length *= pass_radix;
  }
  return passes;
}

template <class Real>
std::unique_ptr<SmoothTransform<Real>> make_gpu_line_transform(Executor& executor, LineLayout layout) {
  return std::make_unique<GpuLineTransform<Real>>(executor, layout);
}

template std::unique_ptr<SmoothTransform<float>> make_gpu_line_transform(Executor&, LineLayout);
template std::unique_ptr<SmoothTransform<double>> make_gpu_line_transform(Executor&, LineLayout);

}  // namespace orthant::fft
