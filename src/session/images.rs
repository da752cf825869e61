//! Images that a message names with `@`.

use std::path::{Path, PathBuf};

use base64::Engine;

use crate::config::Places;
use crate::model::{Image, Message, Refusal, RefusalCode};
use crate::runner::{Invocation, Place};
use crate::store::{Store, TaskDir};
use crate::workspace::{Site, Workspace};

const MOST_IMAGES: usize = 10;
const IMAGE_BYTES: usize = 5 * 1024 * 1024;

/// Programs that print the clipboard's image, for Wayland, X11 and macOS.
const CLIPBOARD_READERS: &[&[&str]] = &[
    &["wl-paste", "--type", "image/png"],
    &[
        "xclip",
        "-selection",
        "clipboard",
        "-target",
        "image/png",
        "-out",
    ],
    &["pngpaste", "-"],
];

/// Checks each image that the message names, and gives the task its own copy.
pub(super) fn attach(
    message: &mut Message,
    workspace: impl Fn() -> Workspace,
    places: &Places,
    files: &TaskDir,
) -> Result<(), Refusal> {
    let mentions = Image::mentions(&message.text);
    if mentions.len() > MOST_IMAGES {
        return Err(RefusalCode::InvalidInput
            .because(format!("A message can have at most {MOST_IMAGES} images.")));
    }
    let checked = mentions.into_iter().map(|(mention, path, media_type)| {
        // What is named in full is the user's, and so on this machine wherever the task is.
        let (site, file) = match places.expand(path) {
            file if file.is_absolute() => (Site::default(), file),
            file => {
                let Workspace { site, dir, .. } = workspace();
                (site, dir.join(file))
            }
        };
        let bytes = read(&site, &file, media_type).map_err(|fault| {
            RefusalCode::InvalidInput.because(format!(
                "Cannot attach {}: {fault}. Without the @, it is only text.",
                path.display()
            ))
        })?;
        Ok((mention, media_type, bytes))
    });
    let checked: Vec<_> = checked.collect::<Result<_, Refusal>>()?;
    let keep = |(mention, media_type, bytes): (&str, &str, Vec<u8>)| {
        Ok(Image {
            mention: mention.to_owned(),
            path: files.save_blob(media_type.trim_start_matches("image/"), &bytes)?,
            media_type: media_type.to_owned(),
            data: String::new(),
        })
    };
    message.images = checked
        .into_iter()
        .map(keep)
        .collect::<Result<_, Refusal>>()?;
    Ok(())
}

fn read(site: &Site, path: &Path, media_type: &str) -> Result<Vec<u8>, String> {
    let bytes = site.read_regular(path, IMAGE_BYTES as u64 + 1);
    let bytes = bytes
        .map_err(|error| error.to_string())?
        .ok_or("there is no such file")?;
    match bytes.len() {
        0 => Err("it is empty".to_owned()),
        size if size > IMAGE_BYTES => Err("it is over 5 MiB".to_owned()),
        _ if Image::media_type_of(&bytes) != Some(media_type) => {
            Err(format!("its content is not {media_type}"))
        }
        _ => Ok(bytes),
    }
}

/// Reads the copies in. The mentions lose their `@`, or some agents would attach the file again.
pub(super) fn load(message: &mut Message) -> Result<(), String> {
    for image in &mut message.images {
        let bytes = read(&Site::default(), &image.path, &image.media_type)?;
        image.data = base64::engine::general_purpose::STANDARD.encode(bytes);
        message.text = message.text.replacen(
            &image.mention,
            &format!("[image {}]", &image.mention[1..]),
            1,
        );
    }
    Ok(())
}

/// Saves the clipboard's image, for a draft to name.
pub(super) async fn from_clipboard(store: &Store) -> Result<PathBuf, Refusal> {
    for command in CLIPBOARD_READERS {
        let invocation = Invocation {
            program: command[0].into(),
            args: command[1..].iter().map(|&arg| arg.to_owned()).collect(),
            env: Default::default(),
            dir: "/".into(),
        };
        if let Ok(bytes) = Place::HOST.output(&invocation).await
            && Image::media_type_of(&bytes) == Some("image/png")
        {
            return Ok(store.save_pasted_image(&bytes)?);
        }
    }
    let message = "Found no image on the clipboard, with wl-paste, xclip or pngpaste. You can also paste its path.";
    Err(RefusalCode::NotFound.because(message))
}
