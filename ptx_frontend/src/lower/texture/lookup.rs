//! `tex` and `tld4`.

use super::coordinates::Point;
use super::cube::Face;
use super::detail::{self, Slopes};
use super::image::Image;
use super::{Geometry, Target, filter, read_parts, rough};
use crate::ir::numeric::{Float, Rounding};
use crate::ir::{BinaryOp, Builder, Type, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::moves::pack;
use crate::lower::{Context, Refusal, Result};
use crate::syntax::Operand;
use crate::texture::Field;

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Base,
    Level,
    Gradient,
}

pub fn tex(cx: &mut Context) -> Result<()> {
    let details = [("base", Detail::Base), ("level", Detail::Level), ("grad", Detail::Gradient)];
    let (detail, geometry) = (cx.take_one(&details).unwrap_or(Detail::Base), Geometry::take(cx)?);
    cx.require_one(&[("v4", ()), ("v2", ())])?;
    let (result, ty) = (cx.take_type(&[U32, S32, F32, F16, F16x2])?, cx.take_type(&[S32, F32])?);
    let target = Target::read(cx, 1, geometry, ty)?;
    let image = target.image;
    let values = if ty == F32 {
        let (mut point, face) = point(&mut cx.b, &target);
        let (wanted, stretch) = match detail {
            Detail::Base => (None, None),
            Detail::Level => {
                let level = cx.read(2, F32)?;
                (Some(detail::to_fixed_point(&mut cx.b, level)), None)
            }
            Detail::Gradient => {
                let slopes = slopes(cx, &target, &point, face)?;
                let (level, stretch) = slopes.measure(&mut cx.b, image);
                (Some(level), stretch)
            }
        };
        point.offsets = offsets(cx, geometry)?;
        let level = detail::choose_level(&mut cx.b, image, wanted);
        filter::sample(&mut cx.b, image, &point, level, stretch).to_vec()
    } else {
        fetch(cx, target, detail)?
    };
    write(cx, result, &values)
}

fn fetch(cx: &mut Context, target: Target, detail: Detail) -> Result<Vec<Value>> {
    let Target { image, geometry, .. } = target;
    let level = match detail {
        Detail::Base if !geometry.is_cube => image.base_level(&mut cx.b),
        Detail::Level if !geometry.is_cube => {
            let (wanted, last) = (cx.read(2, S32)?, image.get(&mut cx.b, Field::LastLevel));
            let number = cx.b.min_u(wanted, last);
            image.level(&mut cx.b, number)
        }
        _ => return Err(Refusal::unsupported("this lookup needs float coordinates")),
    };
    let mut place = target.place(&mut cx.b);
    if geometry.is_layered {
        place[2] = layer(&mut cx.b, image, place[2], 1);
    }
    for (coordinate, offset) in place.iter_mut().zip(offsets(cx, geometry)?.unwrap_or_default()) {
        *coordinate = cx.b.add(*coordinate, offset);
    }
    Ok(filter::fetch(&mut cx.b, image, level, place))
}

pub fn tld4(cx: &mut Context) -> Result<()> {
    let channel = cx.require_one(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)])?;
    let geometry = Geometry::take(cx)?;
    if geometry.axes != 2 && !geometry.is_cube {
        return Err(Refusal::malformed("it gathers from planes and cubes only"));
    }
    cx.require("v4")?;
    let (result, ty) = (cx.take_type(&[U32, S32, F32])?, cx.take_type(&[F32])?);
    let target = Target::read(cx, 1, geometry, ty)?;
    let (mut point, _) = point(&mut cx.b, &target);
    point.offsets = offsets(cx, geometry)?;
    let values = filter::gather(&mut cx.b, target.image, &point, channel);
    write(cx, result, &values)
}

/// The first slice of a layer. A layer that does not exist stands for the last.
fn layer(b: &mut Builder, image: Image, layer: Value, slices_each: u32) -> Value {
    let slices = image.base_level(b).size(b, 2);
    let layers = b.binary(BinaryOp::DivU, slices, slices_each);
    let last = b.sub(layers, 1);
    let layer = b.min_u(layer, last);
    b.mul(layer, slices_each)
}

fn point(b: &mut Builder, target: &Target) -> (Point, Option<Face>) {
    let Target { image, geometry, .. } = *target;
    let zero = b.constant(Type::B32, 0);
    let slices_each = if geometry.is_cube { 6 } else { 1 };
    let mut point = Point {
        coordinates: target.coordinates.clone(),
        offsets: None,
        tap: None,
        slice: target.layer.map_or(zero, |it| layer(b, image, it, slices_each)),
        is_normalized: image.is(b, Field::IsNormalized),
    };
    match point.coordinates[..] {
        // Hardware samples a line as the top edge of a plane, so half of it may be border.
        [_] if !geometry.is_layered => point.coordinates.push(zero),
        [x, y, z] if geometry.is_cube => {
            let face = Face::of(b, [x, y, z]);
            let number = face.number(b);
            point.slice = b.add(point.slice, number);
            (point.coordinates, point.is_normalized) =
                (face.coordinates(b), b.constant(Type::B1, 1));
            return (point, Some(face));
        }
        _ => {}
    }
    (point, None)
}

fn slopes(cx: &mut Context, target: &Target, point: &Point, face: Option<Face>) -> Result<Slopes> {
    let mut leaves_face = cx.b.constant(Type::B1, 0);
    let mut read = |index| -> Result<_> {
        let operand = cx.operand(index)?;
        let parts = read_parts(cx, operand, &vec![F32; target.geometry.axes])?;
        let b = &mut cx.b;
        let in_texels =
            |b: &mut Builder, step: &[Value]| detail::in_texels(b, target.image, point, step);
        Ok(match (&face, &parts[..]) {
            (Some(face), &[x, y, z]) => {
                let step = face.step(b, [x, y, z]);
                leaves_face = b.or(leaves_face, step.leaves_face);
                let [within, beyond] = [step.within, step.beyond].map(|it| in_texels(b, &it));
                within.into_iter().zip(beyond).map(|(x, y)| rough::add(b, x, y)).collect()
            }
            // In a volume too, hardware is given the neighbouring points, which are rounded.
            (None, [_, _, _]) => {
                let between = |(&from, part)| {
                    let to = b.fadd(from, part);
                    b.fsub(to, from)
                };
                let step: Vec<_> = target.coordinates.iter().zip(parts).map(between).collect();
                in_texels(b, &step)
            }
            _ => in_texels(b, &parts),
        })
    };
    Ok(Slopes { steps: [read(2)?, read(3)?], leaves_face })
}

/// Reads the operands that may come last: offsets, and a depth to compare with. No texture of
/// CUDA's compares, so hardware ignores the depth.
fn offsets(cx: &mut Context, geometry: Geometry) -> Result<Option<Vec<Value>>> {
    let is_vector = |cx: &Context| match cx.operands.get(cx.operands_seen) {
        Some(Operand::Name(name)) => cx.register(name).is_ok_and(|register| register.lanes > 1),
        operand => matches!(operand, Some(Operand::Vector(_))),
    };
    let mut offsets = None;
    if is_vector(cx) {
        let operand = cx.operand(cx.operands_seen)?;
        offsets = Some(read_parts(cx, operand, &vec![S32; geometry.axes])?);
    }
    if cx.operands_seen < cx.operand_count() {
        cx.read(cx.operands_seen, F32)?;
    }
    Ok(offsets)
}

fn write(cx: &mut Context, ty: PtxType, values: &[Value]) -> Result<()> {
    let (to, is_resident) = cx.pair(0)?;
    let b = &mut cx.b;
    let mut values = values.to_vec();
    if matches!(ty, F16 | F16x2) {
        values.iter_mut().for_each(|value| *value = Float::F16.round(b, *value, Rounding::Nearest));
    }
    if ty == F16x2 {
        values = values.chunks(2).map(|pair| pack(b, pair, Type::B32)).collect();
    }
    let always = b.constant(Type::B1, 1);
    cx.write_elements(to, ty, &values)?;
    is_resident.map_or(Ok(()), |flag| cx.write_operand(flag, Pred, always))
}
