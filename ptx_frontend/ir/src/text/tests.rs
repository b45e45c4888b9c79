use crate::Program;

const EVERY_KIND_OF_LINE: &str = "\
entry fn1
parameter_bytes 8
shared_bytes 64
dynamic_shared_align 16
fn0 = $helper -> (b32, b1) {
  slot0: 16 bytes, aligned to 4
  var0: b32
block0(v0: b32):
  v1: b32 = SlotAddress.slot0
  v2: b32 = StackAllocate.8 v0
  Set.var0 v2
  v7: b1 = LtU v1, v2                                      ; line 12
  return (v0, v7)
}
fn1 = kernel -> () {
block0():
  v0: b32 = 0x1f
  v1: b64 = Load.Param v0
  v2: b32, v3: b32 = Load.Global.Invariant v1
  v4: b32 = Atomic.Add.Global.Relaxed.Block v1, v2
  v5: b32 = Compound.Fma.Down v2, v3, v4
  v6: b32 = FAdd.Never v5, v5
  v7: b32 = BlockIndex.Y
  v8: b32, v9: b1 = Call.fn0 v6
  Fence.System
  branch v9, block2(v8), block1()
block2(v10: b32):
  exit
block1():
  trap Assertion
}
";

#[test]
fn text_reads_back_as_itself() {
    let program: Program = EVERY_KIND_OF_LINE.parse().unwrap();
    program.verify().unwrap();
    assert_eq!(program.to_string(), EVERY_KIND_OF_LINE);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (from, to, message) in [
        ("FAdd.Never", "FAdd", "line 22: expected an operation, but found `FAdd`"),
        (
            "Fence.System",
            "Fence.System.X",
            "line 25: expected an operation, but found `Fence.System.X`",
        ),
        ("v7: b1", "v7: b3", "line 12: expected a type, but found `b3`"),
        ("v2, v3, v4", "v2 v3", "line 21: expected the end of the line, but found `v3`"),
    ] {
        let error = EVERY_KIND_OF_LINE.replace(from, to).parse::<Program>().unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn the_verifier_follows_the_declarations() {
    for (from, to, complaint) in [
        ("Fma.Down v2, v3, v4", "Fma.Down v2, v3", "has the wrong types"),
        ("Load.Param v0", "Load.Global v0", "has the wrong types"),
        ("Set.var0", "Set.var1", "has the wrong types"),
        ("Call.fn0 v6", "Call.fn0 v1", "does not match the callee"),
        ("v5, v5", "v5, v7", "v7 is used before it is defined"),
    ] {
        let program: Program = EVERY_KIND_OF_LINE.replace(from, to).parse().unwrap();
        let error = program.verify().unwrap_err().to_string();
        assert!(error.ends_with(complaint), "{error}");
    }
}
