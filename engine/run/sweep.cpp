#include "run/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "backends/cpu/threads.hpp"
#include "core/archive.hpp"
#include "core/cancellation.hpp"
#include "primitives/user_function.hpp"
#include "problem/sweep.hpp"
#include "run/output_time.hpp"
#include "run/result_record.hpp"
#include "run/run.hpp"

namespace orthant {

namespace {

constexpr std::size_t kMaxChainLength = 32;
constexpr double kMinValueSeconds = 0.02;  // In less time, a value rarely gets an estimate.
// A value is suspended after as long as it has already run, within these bounds, and the worker turns to another chain.
constexpr double kMinTimeSliceSeconds = 0.1;
constexpr double kMaxTimeSliceSeconds = 1;
constexpr std::size_t kMaxOpenChainCount = 32;  // Bounds the memory of suspended runs.
constexpr auto kPollInterval = std::chrono::milliseconds(10);

class Sweep final : public Computation {
 public:
  Sweep(const Problem& problem, Communicator* communicator)
      : problem_(problem),
        communicator_(communicator),
        axes_(parse_sweeps(problem)),
        results_(count_sweep_points(axes_)) {
    validate_problem(problem);
    chain_length_ = std::clamp<std::size_t>(results_.size() / 16, 1, kMaxChainLength);
    chains_.resize((results_.size() + chain_length_ - 1) / chain_length_);
    for (std::size_t k = 0; k < results_.size(); ++k) results_[k].problem = make_sweep_point_problem(problem, axes_, k);
    if (!problem.settings.checkpoint.empty()) open_checkpoint();
    start_workers();
  }
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() override { stop_source_.request_stop(); }

  [[nodiscard]] bool is_running() const override { return !workers_.empty(); }

  bool advance() override {
    std::unique_lock lock(mutex_);
    // An idle rank still waits for kPollInterval; otherwise it would force continuous collective calls on the other
    // ranks.
    worker_exit_condition_.wait_for(lock, kPollInterval,
                                    [this] { return active_worker_count_ == 0 && communicator_ == nullptr; });
    if (worker_exception_) std::rethrow_exception(std::exchange(worker_exception_, nullptr));
    const bool is_finished =
        communicator_ != nullptr ? !communicator_->all_reduce_or(active_worker_count_ > 0) : active_worker_count_ == 0;
    exchange_results();
    const bool has_new_result = std::exchange(has_new_result_, false);
    if (!is_finished && checkpoint_ && checkpoint_->is_write_due()) save_checkpoint();
    lock.unlock();
    if (is_finished) join_workers();
    if (is_finished && should_retry()) {
      reopen_timed_out_values();
      start_workers();
    }
    return has_new_result;
  }

  void cancel() override {
    stop_source_.request_stop();
    if (is_running()) join_workers();
  }

  void resume(const Settings& settings) override {
    cancel();
    elapsed_seconds_ += stopped_seconds_;
    time_since_start_ = {};
    if (update_limits(problem_.settings, settings) || std::ranges::none_of(results_, [](const Result& result) {
          return is_pending(result) || result.status == Status::kTimeLimit;
        }))
      reset_results();
    reopen_timed_out_values();
    start_workers();
  }

  [[nodiscard]] Result get_result() const override {
    Result sweep_result;
    const std::scoped_lock lock(mutex_);
    sweep_result.problem = problem_;
    sweep_result.sweep_axes = axes_;
    sweep_result.ranks = communicator_ != nullptr ? communicator_->get_rank_count() : 1;
    sweep_result.sweep = results_;
    for (const auto& [index, result] : provisional_results_) {
      if (result.evaluations > results_[index].evaluations) sweep_result.sweep[index] = result;
    }
    sweep_result.integer_parameters = sweep_result.sweep[0].integer_parameters;
    // Plots that apply to a single run show the first value of the sweep.
    const Result& first_result = sweep_result.sweep[0];
    std::tie(sweep_result.history, sweep_result.kernels, sweep_result.tolerance, sweep_result.log_unit) =
        std::tie(first_result.history, first_result.kernels, first_result.tolerance, first_result.log_unit);
    std::ranges::copy_if(first_result.diagnostics, std::back_inserter(sweep_result.diagnostics),
                         [](const Diagnostic& diagnostic) { return diagnostic.get_severity() == Severity::kInfo; });
    sweep_result.resumed_evaluations = resumed_evaluations_;
    sweep_result.method = problem_.settings.method;
    sweep_result.status = Status::kConverged;
    std::size_t unconverged_count = 0;
    for (Result& run_result : sweep_result.sweep) {
      if (is_pending(run_result) && !is_running())
        run_result.status = stop_source_.stop_requested() ? Status::kCancelled : Status::kTimeLimit;
      sweep_result.status = std::max(sweep_result.status, run_result.status);
      sweep_result.evaluations += run_result.evaluations;
      sweep_result.used_fallback_tolerance = sweep_result.used_fallback_tolerance || run_result.used_fallback_tolerance;
      unconverged_count += run_result.status == Status::kConverged ? 0 : 1;
      if (run_result.precision == "single") sweep_result.precision = "single";
      if (!run_result.backend.empty())
        std::tie(sweep_result.backend, sweep_result.device) = std::tie(run_result.backend, run_result.device);
    }
    sweep_result.reason = fmt::format("Ran the values {} at a time.", worker_count_ * sweep_result.ranks);
    if (is_running()) sweep_result.status = Status::kRunning;
    if (!is_running() && unconverged_count > 0)
      sweep_result.diagnostics.push_back(
          {DiagnosticCode::kUnconvergedSweepValues,
           {static_cast<double>(unconverged_count), static_cast<double>(results_.size())}});
    sweep_result.seconds.total = sweep_result.seconds.integrate =
        elapsed_seconds_ + (is_running() ? time_since_start_.get_elapsed_seconds() : stopped_seconds_);
    if (checkpoint_) checkpoint_->report_write_failure(sweep_result);
    return sweep_result;
  }

  Run& get_displayed_run() override {
    if (!preview_run_) preview_run_ = make_preview_run(problem_);
    return *preview_run_;
  }

 private:
  struct Chain {
    u64 finished_count = 0;
    WarmStart warm_start;

    void serialize(auto& archive) { archive("finished_count", finished_count)("warm_start", warm_start); }
  };

  // A chain that a worker has claimed. Its run stays on that worker's thread.
  struct OpenChain {
    std::size_t index;
    std::unique_ptr<Run> run = {};  // Of the next value, once that has started.
    double used_seconds = 0;
    double budget_seconds = 0;
  };

  static bool is_pending(const Result& result) { return result.status == Status::kRunning; }

  void open_checkpoint() {
    checkpoint_.emplace(problem_, build_model(results_[0].problem, make_external_functions(problem_)), communicator_);
    if (const TransformSet* transforms = problem_.functions.empty() ? nullptr : get_displayed_run().get_transforms())
      checkpoint_->describe_integrands(*transforms);
    Settings stored_settings = problem_.settings;
    if (!checkpoint_->read([&](Archive& archive) { serialize_state(archive, stored_settings); }))
      return save_checkpoint();
    if (update_limits(stored_settings, problem_.settings)) reset_results();
    reopen_timed_out_values();
    resumed_evaluations_ = 0;
    for (const Result& run_result : results_) *resumed_evaluations_ += run_result.evaluations;
  }

  void serialize_state(Archive& archive, Settings& settings) {
    archive.serialize_version(1);
    serialize_limits(archive, settings);
    const std::size_t point_count = results_.size();
    archive("chain_length", chain_length_)("chains", chains_)("results", results_);
    validate_record(results_.size() == point_count && chain_length_ > 0 && chain_length_ <= point_count &&
                        chains_.size() == (point_count + chain_length_ - 1) / chain_length_,
                    "chains");
    for (std::size_t k = 0; k < chains_.size(); ++k)
      validate_record(chains_[k].finished_count <= std::min(chain_length_, point_count - k * chain_length_),
                      "finished_count");
  }

  void save_checkpoint() {
    checkpoint_->write([this](Archive& archive) { serialize_state(archive, problem_.settings); });
  }

  void exchange_results() {
    const std::vector<u64> finished_indices = std::exchange(unsent_indices_, {});
    if (communicator_ == nullptr) return;
    const auto serialize_updates = [&](Archive& archive) {
      const std::vector<u64> indices = archive.exchange("indices", finished_indices);
      for (const u64 index : indices)
        archive.get_field(std::to_string(index))("chain", chains_[index / chain_length_])("result", results_[index]);
    };
    const std::vector<std::string> messages = communicator_->all_gather(Archive::encode(serialize_updates));
    for (int rank = 0; rank < communicator_->get_rank_count(); ++rank) {
      if (rank == communicator_->get_rank()) continue;
      const std::shared_ptr<Record> record = Archive::decode(messages[rank]);
      Archive reader(*record, true);
      serialize_updates(reader);
    }
  }

  // Returns whether the values that reached their time limit would now get at least twice as long as they had.
  bool should_retry() const {
    double used_seconds = 0;
    for (const Result& result : results_)
      used_seconds += result.status == Status::kTimeLimit ? result.seconds.total : 0;
    const bool has_time = 2 * used_seconds < get_remaining_seconds() * worker_count_;
    if (communicator_ == nullptr) return used_seconds > 0 && has_time;
    const bool has_any_timeout = communicator_->all_reduce_or(used_seconds > 0);
    return !communicator_->all_reduce_or(!has_time) && has_any_timeout;
  }

  // Their estimates stand until new ones replace them.
  void reopen_timed_out_values() {
    for (std::size_t index = results_.size(); index-- > 0;) {
      if (results_[index].status != Status::kTimeLimit) continue;
      results_[index].status = Status::kRunning;
      chains_[index / chain_length_] = {index % chain_length_, {}};
    }
  }

  void reset_results() {
    std::ranges::fill(chains_, Chain{});
    for (Result& run_result : results_) run_result.status = Status::kRunning;
  }

  void start_workers() {
    const int core_count = resolve_thread_count(problem_.settings.threads);
    // A portable device executes one launch at a time, using all of its threads.
    const bool is_serial = is_portable_backend(resolve_backend_settings(problem_).backend);
    const int worker_count = is_serial ? 1 : std::min(core_count, static_cast<int>(chains_.size()));
    stop_source_ = {};
    next_chain_index_ = 0;
    active_worker_count_ = worker_count_ = worker_count;
    pending_count_ = std::ranges::count_if(results_, is_pending);
    for (int k = 0; k < worker_count; ++k)
      workers_.emplace_back([this, thread_count = core_count / worker_count] { run_worker(thread_count); });
  }

  void join_workers() {
    workers_.clear();
    exchange_results();
    stopped_seconds_ = time_since_start_.get_elapsed_seconds();
    if (checkpoint_) save_checkpoint();
    if (worker_exception_) std::rethrow_exception(std::exchange(worker_exception_, nullptr));
  }

  std::optional<std::size_t> claim_chain() {
    for (std::size_t index = next_chain_index_++; index < chains_.size(); index = next_chain_index_++) {
      if (communicator_ == nullptr ||
          static_cast<int>(index % communicator_->get_rank_count()) == communicator_->get_rank())
        return index;
    }
    return std::nullopt;
  }

  // Returns how many chains a worker may have open. A checkpoint holds only finished values, so with one, a worker
  // finishes each value before it starts another: an interruption would lose the work of all suspended ones.
  [[nodiscard]] std::size_t get_max_open_count() const {
    if (checkpoint_) return 1;
    return chains_.size() <= kMaxOpenChainCount ? kMaxOpenChainCount
                                                : std::max<std::size_t>(kMaxOpenChainCount / worker_count_, 2);
  }

  // Unclaimed chains come first, and the open ones then run round-robin.
  void run_worker(int thread_count) {
    const CancellationScope scope(stop_source_.get_token());
    const std::size_t max_open_count = get_max_open_count();
    std::exception_ptr exception;
    try {
      std::deque<OpenChain> open_chains;
      while (!stop_source_.stop_requested()) {
        if (const auto index = open_chains.size() < max_open_count ? claim_chain() : std::nullopt)
          open_chains.push_front({*index});
        if (open_chains.empty()) break;
        OpenChain& chain = open_chains.front();
        while (!stop_source_.stop_requested() && run_next_value(chain, open_chains.size(), thread_count)) {
        }
        if (chain.run) open_chains.push_back(std::move(chain));
        open_chains.pop_front();
      }
      const CancellationScope uncancellable(nullptr);
      for (OpenChain& chain : open_chains) {
        chain.run->cancel();
        store_provisional_result(chain);
      }
    } catch (const Cancelled&) {  // The value stays pending.
    } catch (...) {
      exception = std::current_exception();
      stop_source_.request_stop();
    }
    const std::scoped_lock lock(mutex_);
    if (!worker_exception_) worker_exception_ = exception;
    --active_worker_count_;
    worker_exit_condition_.notify_one();
  }

  // Returns the seconds that the next value may take. The time limit covers the whole sweep, so each value gets an
  // equal part of what remains, and a value that finishes early leaves its time to the others.
  double allocate_time() const {
    const std::scoped_lock lock(mutex_);
    const double remaining_seconds = get_remaining_seconds();
    const int parallel_count = active_worker_count_ * (communicator_ != nullptr ? communicator_->get_rank_count() : 1);
    const double equal_part =
        remaining_seconds * parallel_count / static_cast<double>(std::max<std::size_t>(pending_count_, 1));
    return std::min(std::max(equal_part, kMinValueSeconds), remaining_seconds);
  }

  [[nodiscard]] double get_remaining_seconds() const {
    const double time_limit_seconds = problem_.settings.max_time;
    return time_limit_seconds - time_since_start_.get_elapsed_seconds() -
           limit_reserved_seconds(kSecondsPerSweepValue * static_cast<double>(results_.size()), time_limit_seconds);
  }

  [[nodiscard]] std::size_t get_next_index(const OpenChain& chain) const {
    return chain.index * chain_length_ + chains_[chain.index].finished_count;
  }

  [[nodiscard]] Result make_value_result(const OpenChain& chain) const {
    Result result = chain.run->get_result();
    if (get_next_index(chain) > 0) result.history = {};
    result.problem.settings = problem_.settings;
    return result;
  }

  // Ranks exchange only finished results, and all must report the same, so they publish no provisional ones.
  void store_provisional_result(OpenChain& chain) {
    Result result = make_value_result(chain);
    chain.used_seconds = result.seconds.total;
    if (communicator_ != nullptr) return;
    result.status = Status::kRunning;
    const std::scoped_lock lock(mutex_);
    provisional_results_[get_next_index(chain)] = std::move(result);
    has_new_result_ = true;
  }

  // Returns false if no time remains.
  bool start_value(OpenChain& chain, int thread_count) {
    chain.used_seconds = 0;
    chain.budget_seconds = allocate_time();
    if (chain.budget_seconds <= 0) return false;
    Problem problem = make_sweep_point_problem(problem_, axes_, get_next_index(chain));
    problem.settings = resolve_backend_settings(problem);
    if (checkpoint_) problem.settings = make_reproducible(problem.settings);
    problem.settings.threads = thread_count;
    problem.settings.checkpoint.clear();
    chain.run = std::make_unique<Run>(std::move(problem), Options{false, nullptr}, chains_[chain.index].warm_start);
    return true;
  }

  // The `open_count` runs of a worker share its remaining time. They may exceed their budgets only if every value has
  // started.
  [[nodiscard]] double compute_deadline(const OpenChain& chain, std::size_t open_count) const {
    const double remaining_seconds = get_remaining_seconds();
    if (remaining_seconds <= 0) return 0;
    const double deadline = chain.used_seconds + remaining_seconds / static_cast<double>(open_count);
    const bool has_unstarted_values = chain_length_ > 1 || next_chain_index_ < chains_.size();
    return has_unstarted_values ? std::min(deadline, chain.budget_seconds) : deadline;
  }

  // Runs the next value of `open_chain` for one time slice. Returns false at the end of the chain or of the time limit,
  // or if the value is unfinished; `open_chain.run` is then suspended.
  bool run_next_value(OpenChain& open_chain, std::size_t open_count, int thread_count) {
    Chain& chain = chains_[open_chain.index];
    const std::size_t index = get_next_index(open_chain);
    if (chain.finished_count == chain_length_ || index == results_.size()) return false;
    if (const std::scoped_lock lock(mutex_); !is_pending(results_[index])) {
      ++chain.finished_count;
      return true;
    }
    if (!open_chain.run && !start_value(open_chain, thread_count)) return false;
    Run& run = *open_chain.run;
    open_chain.budget_seconds = std::max(open_chain.budget_seconds, allocate_time());  // Others may have ended early.
    run.set_deadline(compute_deadline(open_chain, open_count));
    const double slice_seconds = std::clamp(open_chain.used_seconds, kMinTimeSliceSeconds, kMaxTimeSliceSeconds);
    for (const Stopwatch stopwatch;
         run.is_running() && !stop_source_.stop_requested() && stopwatch.get_elapsed_seconds() < slice_seconds;)
      run.advance();
    const CancellationScope uncancellable(nullptr);
    if (run.is_running()) {
      store_provisional_result(open_chain);
      return false;
    }
    Result result = make_value_result(open_chain);
    WarmStart warm_start = run.get_warm_start();
    open_chain.run.reset();
    const std::scoped_lock lock(mutex_);
    results_[index] = std::move(result);
    provisional_results_.erase(index);
    chain = {chain.finished_count + 1, std::move(warm_start)};
    unsent_indices_.push_back(index);
    --pending_count_;
    has_new_result_ = true;
    return true;
  }

  Problem problem_;
  Communicator* communicator_;
  std::vector<SweepAxis> axes_;
  std::size_t chain_length_ = 1;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::uint64_t> resumed_evaluations_;
  std::unique_ptr<Run> preview_run_;
  int worker_count_ = 1;
  double elapsed_seconds_ = 0;  // Before the last resume().
  double stopped_seconds_ = 0;  // The value of `time_since_start_` when the workers last stopped.
  Stopwatch time_since_start_;
  std::stop_source stop_source_;
  std::atomic<std::size_t> next_chain_index_ = 0;

  mutable std::mutex mutex_;  // Protects the members below, except `workers_`.
  std::condition_variable worker_exit_condition_;
  std::vector<Result> results_;
  std::map<std::size_t, Result> provisional_results_;  // Of unfinished values. Checkpoints do not hold them.
  std::vector<Chain> chains_;
  std::vector<u64> unsent_indices_;
  std::size_t pending_count_ = 0;
  int active_worker_count_ = 0;
  bool has_new_result_ = false;
  std::exception_ptr worker_exception_;
  std::vector<std::jthread> workers_;
};

}  // namespace

std::unique_ptr<Computation> start_sweep(const Problem& problem, Communicator* communicator) {
  return std::make_unique<Sweep>(problem, communicator);
}

}  // namespace orthant
