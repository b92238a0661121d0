#include "common/signals.hpp"

#include <csignal>
#include <cstdlib>
#include <thread>

namespace orthant {

void start_signal_listener(std::function<void(int)> on_signal) {
  sigset_t signals;
  sigemptyset(&signals);
  // Batch schedulers announce a time limit by SIGUSR1, SIGUSR2 or SIGXCPU.
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM}) sigaddset(&signals, signal);
  // nohup ignores SIGHUP, but a blocked signal is delivered even if it is ignored.
  struct sigaction hangup_action{};
  sigaction(SIGHUP, nullptr, &hangup_action);
  if (hangup_action.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, callback = std::move(on_signal)] {
    for (int signal = 0; sigwait(&signals, &signal) == 0;) callback(signal);
  }).detach();
}

void set_signal_blocked(int signal, bool is_blocked) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &signals, nullptr);
}

void terminate_by_signal(int signal) {
  constexpr int kShellSignalExitBase = 128;
  std::signal(signal, SIG_DFL);
  set_signal_blocked(signal, false);
  std::raise(signal);
  std::_Exit(kShellSignalExitBase + signal);  // A container's first process is immune to default actions.
}

}  // namespace orthant
