//! Finds where the descriptor's directives, the metadata's keys and the labels are written.

use base::yaml::{self, Format, Parsed};
use code_object::{DescriptorBlock, Directive, Outline};
use diagnostic::{Diagnostic, Origin};

use super::{Role, Source, Statement};
use crate::codes::METADATA;

static FORMAT: Format = Format {
    mistake: |message| Diagnostic::error(&METADATA, Origin::Assembler, message),
    synonyms: &[],
    expression_keys: &[],
};

impl Source {
    /// What the source declares, in every branch of its conditionals.
    pub fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        for (index, statement) in self.statements.iter().enumerate() {
            match statement.head() {
                ".amdhsa_kernel" => outline.descriptors.push(self.descriptor(index)),
                ".amdgpu_metadata" => outline.metadata.extend(self.yaml(index).root),
                _ => {}
            }
            for label in statement.labels().filter(|_| statement.role == Role::Ordinary) {
                outline.labels.entry(label.into()).or_insert_with(|| self.span(statement));
            }
        }
        outline
    }

    /// The lines of the block that the statement at `opening` opens.
    pub fn block(&self, opening: usize) -> &[Statement] {
        let rest = self.statements.get(opening + 1..).unwrap_or_default();
        let inside = |it: &&Statement| matches!(it.role, Role::Descriptor | Role::Metadata);
        &rest[..rest.iter().take_while(inside).count()]
    }

    /// The `.amdhsa_kernel` block that opens at this statement.
    pub fn descriptor(&self, opening: usize) -> DescriptorBlock {
        let directive = |statement: &Statement| Directive {
            name: statement.head().into(),
            value: statement.operands().into(),
            span: self.span(statement),
        };
        let directives = self.block(opening).iter().map(directive).collect();
        let opening = &self.statements[opening];
        DescriptorBlock {
            kernel: opening.first_name().into(),
            span: self.span(opening),
            directives,
        }
    }

    /// The `.amdgpu_metadata` block that opens at this statement, as far as it is valid YAML.
    pub fn yaml(&self, opening: usize) -> Parsed {
        let lines = self.block(opening);
        // LLVM takes tabs in many places where YAML does not.
        let text: String = lines.iter().map(|line| line.code.replace('\t', " ") + "\n").collect();
        yaml::parse_lines(&text, &FORMAT, &|line, _| {
            let statement = lines.get((line as usize).saturating_sub(1)).or(lines.last());
            self.span(statement.unwrap_or(&self.statements[opening]))
        })
    }
}
