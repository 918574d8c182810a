// Code that is freed, so that other code takes its place.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Shop {
  public class Transient : MarshalByRefObject {
    static int made;

    [MethodImpl(MethodImplOptions.NoInlining)] public static void ForEven() { Program.Sink += Split.Spin(3000000); }
    [MethodImpl(MethodImplOptions.NoInlining)] public static void ForOdd() { Program.Sink += Split.Spin(3000000); }

    static void Collect() {
      GC.Collect();
      GC.WaitForPendingFinalizers();
    }

    // Even calls ForEven and Odd calls ForOdd, so a name that is out of date shows.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void MakeAndCall() {
      string name = ++made % 2 == 0 ? "Even" : "Odd";
      var method = new DynamicMethod(name, typeof(long), Type.EmptyTypes, typeof(Transient).Module);
      ILGenerator code = method.GetILGenerator();
      code.Emit(OpCodes.Call, typeof(Transient).GetMethod("For" + name));
      code.Emit(OpCodes.Ldc_I8, 1L);
      code.Emit(OpCodes.Ret);
      Program.Sink += ((Func<long>)method.CreateDelegate(typeof(Func<long>)))();
      if (made % 3 == 0) Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Visit() { return Split.Spin(30000000) + 1; }

#if MONO
    static Transient MakeIn(AppDomain domain) {
      return (Transient)domain.CreateInstanceAndUnwrap(typeof(Transient).Assembly.FullName, "Shop.Transient");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void LoadAndUnload() {
      AppDomain domain = AppDomain.CreateDomain("guest");
      Program.Sink += MakeIn(domain).Visit();
      AppDomain.Unload(domain);
    }

    // Two visits are in the one for each in the other.
    public static void TwoDomains() {
      Transient north = MakeIn(AppDomain.CreateDomain("north")), south = MakeIn(AppDomain.CreateDomain("south"));
      Program.Repeat(() => Program.Sink += north.Visit() + north.Visit() + south.Visit());
    }
#else
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void LoadAndUnload() {
      var context = new System.Runtime.Loader.AssemblyLoadContext("guest", true);
      Type type = context.LoadFromAssemblyPath(typeof(Transient).Assembly.Location).GetType("Shop.Transient");
      Program.Sink += (long)type.GetMethod("Visit").Invoke(Activator.CreateInstance(type), null);
      context.Unload();
      Collect();
    }
#endif
  }
}
