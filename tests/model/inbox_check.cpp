#include <weft/detail/sched/inbox.hpp>

#include "model/primitives.hpp"

namespace inbox_check {

using namespace model;
using namespace weft::detail;

struct letter {
  plain<letter*> next;
  plain<int> sender;
  plain<int> number;
};

/// A worker that does nothing but receive. Only an interrupt ends its sleep, so a lost wake-up is
/// a deadlock.
template <int Senders, int Letters>
class office {
 public:
  void send_all(int sender) {
    for (int number = 0; number < Letters; ++number) {
      letter& each = letters_[sender][number];
      each.sender = sender;
      each.number = number;
      box_.push(each, each);
      if (announce_mail(lock_)) interrupts_.post();
    }
  }

  void receive_all() {
    lock_.enter();
    for (collect(); received_ < Senders * Letters; collect()) {
      const bool sleeps = begin_sleep(lock_);
      if (sleeps) {
        lock_.leave();
        interrupts_.wait();
        lock_.enter();
      }
      end_sleep(lock_);
      lock_.leave();  // Where a task would run.
      lock_.enter();
    }
    lock_.leave();
  }

  bool may_sleep() {
    const lock_hold hold(lock_, &lock_);
    collect();
    return begin_sleep(lock_);
  }

  void rescue() {
    lock_.claim(false);
    if ((lock_.peek() & worker_lock::asleep) == 0) collect();
    lock_.release_claim();
  }

 private:
  void collect() {
    if ((lock_.peek() & worker_lock::mail) == 0) return;
    accept_mail(lock_);
    for (letter* each = box_.take_all(); each != nullptr; each = each->next) {
      expect(each->number == due_[each->sender]++);
      ++received_;
    }
  }

  worker_lock lock_{1, true};
  mailbox<letter> box_;
  semaphore interrupts_;
  letter letters_[Senders][Letters];
  plain<int> received_;
  int due_[Senders] = {};
};

template <int Senders, int Letters, bool Rescued>
void every_letter_arrives_once_and_in_order() {
  office<Senders, Letters> worker;
  thread senders[Senders];
  for (int id = 0; id < Senders; ++id) senders[id] = thread([&worker, id] { worker.send_all(id); });
  const thread rescuer = Rescued ? thread([&] { worker.rescue(); }) : thread();
  worker.receive_all();
  for (thread& each : senders) each.join();
  expect(worker.may_sleep());
}

const check all[] = {
    {"inbox-one-letter", bounded, 6, every_letter_arrives_once_and_in_order<1, 1, false>},
    {"inbox-one-sender", bounded, 5, every_letter_arrives_once_and_in_order<1, 2, false>},
    {"inbox-two-senders", bounded, 4, every_letter_arrives_once_and_in_order<2, 1, false>},
    {"inbox-rescued", bounded, 2, every_letter_arrives_once_and_in_order<1, 2, true>},
    {"inbox-crowded", sampled, 30'000, every_letter_arrives_once_and_in_order<2, 2, true>},
};

}  // namespace inbox_check
