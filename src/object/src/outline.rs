//! What a source declares, found by reading it and not by assembling it.

use base::yaml::Node;
use diagnostic::Span;
use rustc_hash::FxHashMap;

/// The descriptors, metadata and labels of a source, as they are written.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub descriptors: Vec<DescriptorBlock>,
    /// The root of each `.amdgpu_metadata` block.
    pub metadata: Vec<Node>,
    pub labels: FxHashMap<String, Span>,
}

/// An `.amdhsa_kernel` block.
#[derive(Clone, Debug)]
pub struct DescriptorBlock {
    pub kernel: String,
    /// Its first line.
    pub span: Span,
    pub directives: Vec<Directive>,
}

/// A line of an `.amdhsa_kernel` block.
#[derive(Clone, Debug)]
pub struct Directive {
    pub name: String,
    pub value: String,
    pub span: Span,
}

impl Outline {
    /// The entries of `amdhsa.kernels`, in every metadata block.
    pub fn metadata_kernels(&self) -> impl Iterator<Item = &Node> + Clone {
        let lists = self.metadata.iter().filter_map(|root| root.pair("amdhsa.kernels"));
        lists.flat_map(|[_, list]| list.items())
    }

    pub(super) fn descriptor(&self, kernel: &str) -> Option<&DescriptorBlock> {
        named(self.descriptors.iter(), kernel, |block| &block.kernel)
    }

    pub(super) fn kernel_metadata(&self, kernel: &str) -> Option<&Node> {
        let kernels = self.metadata_kernels();
        named(kernels.clone(), kernel, |node| node.scalar_at(".name"))
            .or_else(|| named(kernels, &format!("{kernel}.kd"), |node| node.scalar_at(".symbol")))
    }

    pub(super) fn argument(&self, kernel: &str, index: usize) -> Option<&Node> {
        let [_, arguments] = self.kernel_metadata(kernel)?.pair(".args")?;
        arguments.items().get(index)
    }
}

impl DescriptorBlock {
    /// The directive of this name, which may lack its `.amdhsa_`.
    pub fn directive(&self, name: &str) -> Option<&Directive> {
        let name = name.trim_start_matches(".amdhsa_");
        self.directives.iter().find(|it| it.name.strip_prefix(".amdhsa_") == Some(name))
    }
}

/// The item called `name`, or else the first whose name a macro could expand to it.
fn named<'a, T>(
    mut items: impl Iterator<Item = &'a T> + Clone,
    name: &str,
    name_of: fn(&T) -> &str,
) -> Option<&'a T> {
    let could_expand = |item: &&T| {
        name_of(item).split_once('\\').is_some_and(|(prefix, _)| name.starts_with(prefix))
    };
    items.clone().find(|item| name_of(item) == name).or_else(|| items.find(could_expand))
}
