//! Texture and surface objects.

use super::prelude::*;
use crate::core::texture::Texture;

fn object(handle: u64, is_surface: bool) -> Result<Arc<Texture>> {
    let found = Texture::get(handle as usize)?;
    valid(found.sampling.is_none() == is_surface).map(|()| found)
}

fn destroy(handle: u64, is_surface: bool) -> Result {
    Context::current()?;
    if handle == 0 {
        return Ok(());
    }
    object(handle, is_surface)?;
    Texture::unregister(handle as usize)?.retire()
}

impl Api {
    pub fn cuTexObjectCreate(
        handle: Out<CUtexObject>,
        resource: &CUDA_RESOURCE_DESC,
        sampling: &CUDA_TEXTURE_DESC,
        view: Option<&CUDA_RESOURCE_VIEW_DESC>,
    ) -> Result {
        let texture =
            Texture::new(&Context::current()?, *resource, Some(*sampling), view.copied())?;
        handle.set(texture.publish())
    }

    pub fn cuTexObjectDestroy(handle: CUtexObject) -> Result {
        destroy(handle, false)
    }

    pub fn cuTexObjectGetResourceDesc(out: Out<CUDA_RESOURCE_DESC>, handle: CUtexObject) -> Result {
        out.set(object(handle, false)?.resource)
    }

    pub fn cuTexObjectGetTextureDesc(out: Out<CUDA_TEXTURE_DESC>, handle: CUtexObject) -> Result {
        out.set(object(handle, false)?.sampling.unwrap_or_default())
    }

    pub fn cuTexObjectGetResourceViewDesc(
        out: Out<CUDA_RESOURCE_VIEW_DESC>,
        handle: CUtexObject,
    ) -> Result {
        out.set(object(handle, false)?.view.unwrap_or_default())
    }

    pub fn cuSurfObjectCreate(handle: Out<CUsurfObject>, resource: &CUDA_RESOURCE_DESC) -> Result {
        valid(resource.resType == CU_RESOURCE_TYPE_ARRAY)?;
        handle.set(Texture::new(&Context::current()?, *resource, None, None)?.publish())
    }

    pub fn cuSurfObjectDestroy(handle: CUsurfObject) -> Result {
        destroy(handle, true)
    }

    pub fn cuSurfObjectGetResourceDesc(
        out: Out<CUDA_RESOURCE_DESC>,
        handle: CUsurfObject,
    ) -> Result {
        out.set(object(handle, true)?.resource)
    }
}
