// Threads that wait for each other. Each is named for what it does.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop {
  public static class Locks {
    class Account {}
    class Ledger {}
    class Mailbox {}

    static void Stay() { Thread.Sleep(Timeout.Infinite); }

    static Thread Start(string name, Action work) {
      var thread = new Thread(() => work()) { Name = name, IsBackground = true };
      thread.Start();
      return thread;
    }

    // Returns once the thread has called the action that it is given.
    static Thread StartUntil(string name, Action<Action> work) {
      var reached = new ManualResetEvent(false);
      Thread thread = Start(name, () => work(() => reached.Set()));
      reached.WaitOne();
      return thread;
    }

    static void Finish() {
      Bridge.Ready();
      while (!Bridge.Finishing) Thread.Sleep(50);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Transfer(object from, object to, Barrier both) {
      lock (from) {
        both.SignalAndWait();
        lock (to) ++Program.Sink;
      }
    }

    public static void Deadlock() {
      object account = new Account(), ledger = new Ledger();
      // With a hash code, a lock is never thin.
      Program.Sink += ledger.GetHashCode();
      var both = new Barrier(2);
      Start("transfer to the ledger", () => Transfer(account, ledger, both));
      Start("transfer to the account", () => Transfer(ledger, account, both));
      Finish();
    }

    // One thread joins another, which waits for a reader-writer lock, whose writer waits for the first one's lock.
    public static void MixedDeadlock() {
#if HAS_LOCK
      var gate = new Lock();
#else
      var gate = new Account();
#endif
      var catalog = new ReaderWriterLockSlim();
      StartUntil("joiner", reached => {
        lock (gate) {
          StartUntil("writer", writes => { catalog.EnterWriteLock(); writes(); lock (gate) Stay(); });
          Thread reader = Start("reader", catalog.EnterReadLock);
          reached();
          reader.Join();
        }
      });
      Finish();
    }

    public static void Waits() {
      object account = new Account(), ledger = new Ledger(), mailbox = new Mailbox(), lost = new Account();
      object list = new List<Account>(), array = new Account[1];
      Thread holder = StartUntil("holder", reached => {
        lock (account) lock (list) lock (array) { reached(); Stay(); }
      });
      Start("enters", () => { lock (account) Stay(); });
      Start("enters a list", () => { lock (list) Stay(); });
      Start("enters an array", () => { lock (array) Stay(); });
      Start("tries to enter", () => Monitor.TryEnter(account, TimeSpan.FromHours(1)));
      Start("awaits a pulse", () => { lock (mailbox) Monitor.Wait(mailbox); });
      StartUntil("was pulsed", reached => { lock (ledger) { reached(); Monitor.Wait(ledger); } });
      Start("pulser", () => { lock (ledger) { Monitor.Pulse(ledger); Stay(); } });
      Start("tries to join", () => holder.Join(TimeSpan.FromHours(1)));
      StartUntil("joins", reached => {
        Start("bystander", Stay).Join(1);
        reached();
        holder.Join();
      });
      StartUntil("gave up", reached => { Monitor.TryEnter(account, 20); holder.Join(1); reached(); Stay(); });
      // No thread starts later, since it could get the id of the one that left, and with that its lock.
      Start("leaves", () => {
        Monitor.Enter(lost);
        Start("enters what was left", () => { lock (lost) Stay(); });
      }).Join();
      // The objects move.
      GC.Collect();
      Finish();
    }

    // Pairs of accounts are locked in either order, which is safe behind the gate.
    public static void Handover() {
      object[] accounts = { new Account(), new Account(), new Account() };
      var catalog = new ReaderWriterLockSlim();
#if HAS_LOCK
      var gate = new Lock();
#else
      var gate = new Ledger();
#endif
      for (int index = 0; index < 6; ++index) {
        var random = new Random(index);
        Start("teller " + index, () => {
          for (;;) {
            lock (accounts[random.Next(3)]) Thread.Sleep(random.Next(2));
            lock (gate) lock (accounts[random.Next(3)]) lock (accounts[random.Next(3)]) Thread.Sleep(1);
            catalog.EnterWriteLock();
            lock (accounts[random.Next(3)]) Start("errand", () => Thread.Sleep(1)).Join();
            catalog.ExitWriteLock();
            if (random.Next(50) == 0) GC.Collect(0);
          }
        });
      }
      Finish();
    }
  }
}
