// Makes, runs and frees methods, under the rules in tests/e2e/runtimes/churn_test.cpp.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Text;

namespace Shop {
  public static class Churn {
    [MethodImpl(MethodImplOptions.NoInlining)] static void anchor0(Action made) { made(); ++Program.Sink; }
    [MethodImpl(MethodImplOptions.NoInlining)] static void anchor1(Action made) { made(); ++Program.Sink; }
    [MethodImpl(MethodImplOptions.NoInlining)] static void anchor2(Action made) { made(); ++Program.Sink; }

    // Each copy of the assembly has another number here.
    [MethodImpl(MethodImplOptions.NoInlining)] public static int a_999999(int time) { return b_999999(time) + 1; }
    [MethodImpl(MethodImplOptions.NoInlining)] static int b_999999(int time) { return c_999999(time) + 1; }
    [MethodImpl(MethodImplOptions.NoInlining)] static int c_999999(int time) { return SpinFor(time) + 1; }

    // By work and not by the clock, so that it keeps its share beside the JIT on a busy machine.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int SpinFor(int milliseconds) {
      Program.Sink += Split.Spin(300000L * milliseconds);
      return 0;
    }

    static void Call(int number, Action made) { new Action<Action>[] {anchor0, anchor1, anchor2}[number % 3](made); }

    static int TimeOf(int number) { return number % 13 == 0 ? 150 : 3; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void RunDynamic(int number) {
      var method = new DynamicMethod("a_" + number, typeof(int), new[] {typeof(int)}, typeof(Churn).Module);
      ILGenerator code = method.GetILGenerator();
      code.Emit(OpCodes.Ldarg_0);
      code.Emit(OpCodes.Call, typeof(Churn).GetMethod("SpinFor"));
      code.Emit(OpCodes.Not);
      code.Emit(OpCodes.Ret);
      var made = (Func<int, int>)method.CreateDelegate(typeof(Func<int, int>));
      Call(number, () => Program.Sink += made(TimeOf(number)));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void RunCopy(int number) {
      Encoding bytes = Encoding.GetEncoding("iso-8859-1");
      string pattern = bytes.GetString(File.ReadAllBytes(typeof(Churn).Assembly.Location));
      string path = Path.GetFullPath("made" + number + ".dll");
      File.WriteAllBytes(path, bytes.GetBytes(pattern.Replace("_999999", "_" + number)));
#if MONO
      AppDomain domain = AppDomain.CreateDomain("guest");
      // It takes long to make a domain, so every other one lives long too.
      Call(number, () => domain.ExecuteAssembly(path, new[] {"made", number % 2 == 0 ? "3" : "200"}));
      AppDomain.Unload(domain);
#else
      var context = new System.Runtime.Loader.AssemblyLoadContext("guest", true);
      MethodInfo main = context.LoadFromAssemblyPath(path).EntryPoint;
      Call(number, () => main.Invoke(null, new object[] {new[] {"made", TimeOf(number).ToString()}}));
      context.Unload();
#endif
      File.Delete("made" + (number - 100) + ".dll");
    }

    public static void Repeat(Action<int> run) {
      for (int number = 100000; number < 999999 && !Bridge.Finishing; ++number) {
        run(number);
        GC.Collect();
        GC.WaitForPendingFinalizers();
        if (number == 100000) Bridge.Ready();
      }
    }
  }
}
