//! Files that hold several arrays by name: NumPy's `.npz`, and `.safetensors`.

use std::io::Cursor;

use safetensors::{Dtype, SafeTensors};
use zip::ZipArchive;

use super::{Array, MAX_BYTES, Unusable, Wanted, npy};
use crate::Element;
use base::files::read_at_most;
use diagnostic::{closest, listed};

const DTYPES: [(Dtype, Element); 21] = [
    (Dtype::BOOL, Element::U8),
    (Dtype::U8, Element::U8),
    (Dtype::U16, Element::U16),
    (Dtype::U32, Element::U32),
    (Dtype::U64, Element::U64),
    (Dtype::I8, Element::I8),
    (Dtype::I16, Element::I16),
    (Dtype::I32, Element::I32),
    (Dtype::I64, Element::I64),
    (Dtype::F16, Element::F16),
    (Dtype::BF16, Element::Bf16),
    (Dtype::F32, Element::F32),
    (Dtype::F64, Element::F64),
    (Dtype::F8_E4M3, Element::Fp8),
    (Dtype::F8_E5M2, Element::Bf8),
    (Dtype::F8_E4M3FNUZ, Element::Fp8Fnuz),
    (Dtype::F8_E5M2FNUZ, Element::Bf8Fnuz),
    (Dtype::F8_E8M0, Element::E8m0),
    (Dtype::F4, Element::Fp4),
    (Dtype::F6_E2M3, Element::Fp6),
    (Dtype::F6_E3M2, Element::Bf6),
];

/// One array of a `.npz` file.
pub fn read_npz(bytes: &[u8], key: Option<&str>, wanted: Wanted) -> Result<Array, Unusable> {
    let damaged = |error: zip::result::ZipError| Unusable::Damaged(error.to_string());
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let members = archive.file_names().collect::<Result<Vec<_>, _>>().map_err(damaged)?;
    let names = members.iter().filter_map(|member| member.strip_suffix(".npy"));
    let member = format!("{}.npy", choose(names.collect(), key)?);
    let member = archive.by_name(&member).map_err(damaged)?;
    if member.size() > MAX_BYTES {
        return Err(Unusable::Oversized);
    }
    let array = read_at_most(member, MAX_BYTES).map_err(|it| Unusable::Damaged(it.to_string()))?;
    npy::read(array, wanted)
}

/// One tensor of a `.safetensors` file.
pub fn read_safetensors(
    bytes: &[u8],
    key: Option<&str>,
    wanted: Wanted,
) -> Result<Array, Unusable> {
    let damaged = |error: safetensors::SafeTensorError| Unusable::Damaged(error.to_string());
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let tensor = tensors.tensor(choose(tensors.names(), key)?).map_err(damaged)?;
    let stored = DTYPES.iter().find(|(dtype, _)| *dtype == tensor.dtype());
    let &(_, stored) = stored.ok_or(Unusable::Records)?;
    Array::of(tensor.data().to_vec(), tensor.shape().to_vec(), stored, wanted.element)
}

/// The name that `key` gives, or the only one.
fn choose<'a>(mut names: Vec<&'a str>, key: Option<&str>) -> Result<&'a str, Unusable> {
    names.sort_unstable();
    let all = || listed(names.iter().take(16).map(|name| format!("`{name}`")));
    let problem = match (key, &names[..]) {
        (_, []) => "holds no array".into(),
        (None, [only]) => return Ok(only),
        (None, _) => format!("holds {}; pick one with `key`", all()),
        (Some(key), _) => match names.iter().find(|name| **name == key) {
            Some(name) => return Ok(name),
            None => match closest(key, names.iter().copied()) {
                Some(near) => format!("has no array `{key}`; did you mean `{near}`?"),
                None => format!("has no array `{key}`; it holds {}", all()),
            },
        },
    };
    Err(Unusable::NoSuchArray(problem))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn shown(read: Result<Array, Unusable>, element: Element) -> String {
        read.map_or_else(
            |why| why.to_string(),
            |Array { bytes, shape, .. }| {
                let values: Vec<_> = element.unpack(&bytes).map(|it| element.show(it)).collect();
                format!("{shape:?} {}", values.join(" "))
            },
        )
    }

    fn wanted(element: Element) -> Wanted {
        Wanted { element, follows_target: false, is_sized: false }
    }

    #[test]
    fn a_key_picks_a_compressed_array() {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, value) in [("alpha.npy", 7), ("beta.npy", 9)] {
            let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}";
            let length = (header.len() as u16).to_le_bytes();
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            let array = [npy::MAGIC, &[1, 0], &length, header.as_bytes(), &[value]].concat();
            archive.write_all(&array).unwrap();
        }
        let bytes = archive.finish().unwrap().into_inner();
        let read = |bytes, key| shown(read_npz(bytes, key, wanted(Element::U8)), Element::U8);
        assert_eq!(read(&bytes, Some("beta")), "[1] 9");
        assert_eq!(read(&bytes, None), "holds `alpha` and `beta`; pick one with `key`");
        assert_eq!(read(&bytes, Some("betta")), "has no array `betta`; did you mean `beta`?");
        assert!(read(&bytes[..40], None).starts_with("is damaged"));
    }

    #[test]
    fn a_tensor_is_read_by_its_own_type() {
        for (dtype, shape, data, element, outcome) in [
            ("BF16", "[1]", &[0xc0, 0x3f][..], Element::F32, "[1] 1.5"),
            ("F8_E4M3", "[1]", &[0x38], Element::Fp8Fnuz, "[1] 1.0"),
            ("F4", "[1,2]", &[0xf2], Element::Fp4, "[1, 2] 1.0 -6.0"),
            ("U8", "[1,1]", &[0xf2], Element::Fp4, "[1, 2] 1.0 -6.0"),
            ("F8_E8M0", "[]", &[128], Element::E8m0, "[1] 2.0"),
            ("F32", "[2]", &[0; 4], Element::F32, "is damaged"),
        ] {
            let end = data.len();
            let header = format!(
                r#"{{"w":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[0,{end}]}}}}"#
            );
            let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat();
            let said = shown(read_safetensors(&file, None, wanted(element)), element);
            assert!(said.starts_with(outcome), "{dtype} as {element}: {said}");
        }
    }
}
