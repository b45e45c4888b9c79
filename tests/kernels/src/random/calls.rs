//! Direct, indirect and recursive calls.

use std::mem;

use super::Kind::{Flag, Long, Word};
use super::launch::MAX_ARGUMENT;
use super::text::FUNCTION_PARAMETERS;
use super::{Generator, Level, Part, Team, require};

impl Generator {
    pub(super) fn call(&mut self) -> Option<()> {
        self.may_nest()?;
        // A function could not name the frozen array.
        require(self.scope.frozen.is_none())?;
        let (calls, form) = (self.trips()?.min(3), self.between(0..=9));
        let team = match &self.scope.team {
            team @ (Team::Block | Team::Warp) if form < 5 => team.clone(),
            _ => Team::Alone,
        };
        let function = self.function(&team, calls, form == 9);
        let small = self.index_below(Level::Block, if form == 9 { calls } else { MAX_ARGUMENT });
        let argument = compute!(self, Word, "add.s32 _, {small}, 1");
        if form == 8 {
            let (other, flag) = (self.function(&team, calls, false), self.condition(Level::Thread));
            let [a, b] = [function, other].map(|name| compute!(self, Long, "mov.u64 _, {name}"));
            let pointer = compute!(self, Long, "selp.b64 _, {a}, {b}, {flag}");
            self.invoke(&pointer, &argument);
            return Some(());
        }
        self.invoke(&function, &argument);
        if self.chance(40) {
            let flag = self.condition(team.level());
            self.when(&[flag], |g| g.invoke(&function, &argument));
        }
        Some(())
    }

    pub(super) fn function(&mut self, team: &Team, calls: i64, recurses: bool) -> String {
        let name = self.name("function");
        let callers_variables = mem::take(&mut self.assigned);
        let outer = self.scope.clone();
        self.scope.team = team.clone();
        self.scope.repeats *= calls as u32;
        self.scope.counters.clear();
        self.scope.labels = vec![(format!("{name}_END"), team.clone())];
        self.scope.function = Some(name.clone());
        let mut body = self.statements(|_| ());
        if recurses {
            let again = self.one_statement(|g| {
                let goes_on = compute!(g, Flag, "setp.gt.u32 _, %a1, 1");
                let less = compute!(g, Word, "sub.s32 _, %a1, 1");
                g.when(&[goes_on], |g| g.invoke(&name, &less));
            });
            body.insert(self.rng.usize(..=body.len()), again);
        }
        body.extend(self.gather_variables());
        (self.scope, self.assigned) = (outer, callers_variables);
        self.statement.push(Part::Function(name.clone(), body));
        name
    }

    /// The callee gets the kernel's `%a0`, and an `%a1` that the whole block shares.
    pub(super) fn invoke(&mut self, callee: &str, argument: &str) {
        let lent = compute!(self, Long, "mov.u64 _, own");
        let lent = compute!(self, Long, "cvta.local.u64 _, {lent}");
        let memory = compute!(self, Long, "cvta.global.u64 _, %memory");
        let passed =
            [("b64", &*memory), ("b64", &lent), ("b32", "%a0"), ("b32", argument), ("b32", "%v0")];
        let mut line = String::from("{ .param .b32 out;");
        for (nth, (ty, value)) in passed.into_iter().enumerate() {
            line += &format!(" .param .{ty} in{nth}; st.param.{ty} [in{nth}], {value};");
        }
        self.emit(line);
        let mut prototype = "";
        if callee.starts_with('%') {
            emit!(self, "  shape: .callprototype (.param .b32 result) _ {FUNCTION_PARAMETERS};");
            prototype = ", shape";
        }
        emit!(self, "  call (out), {callee}, (in0, in1, in2, in3, in4){prototype};");
        emit!(self, "  ld.param.b32 %v0, [out]; }}");
    }
}
